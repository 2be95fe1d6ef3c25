import { strictEqual } from "node:assert";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cliPath } from "../test/support/files";

const folder = mkdtempSync(join(tmpdir(), "lanewright-demo-"));
const monitor = [cliPath, "monitor", "--checkpoints=out", "--checkpoint-marker=model.json"];
const training = [process.execPath, join(import.meta.dirname, "toy-training.mjs")];

try {
  console.log("A training is killed and resumes. Then it diverges, saves a spoiled checkpoint, and is rolled back.\n");
  const env = { PATH: process.env.PATH };
  strictEqual(
    spawnSync(process.execPath, [...monitor, "--", ...training], { cwd: folder, env, stdio: "inherit" }).status,
    0,
  );
} finally {
  rmSync(folder, { recursive: true, force: true });
}
