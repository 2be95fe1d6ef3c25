import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { cliPath } from "../../support/files";

export const until = (condition) => vi.waitUntil(condition, { timeout: 150_000, interval: 200 });
export const trainingScript = readFileSync(join(import.meta.dirname, "train.py"), "utf8");

/** Puts `lanewright` beside the cluster's commands. */
export function installOn(cluster) {
  const script = `#!/bin/sh\nexec '${process.execPath}' '${cliPath}' "$@"\n`;
  writeFileSync(join(cluster.folder, "bin/lanewright"), script, { mode: 0o755 });
}
