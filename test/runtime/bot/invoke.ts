import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ExpectedError } from "../../../src/common/errors";
import { run as botCommand } from "../../../src/runtime/bot/command";
import { createHost } from "../../../src/runtime/host/host";
import { read, writeFiles } from "../../support/files";

/** Runs the bot, or another `command`, on one event. It runs in this process so that its waits can pass on `clock`. */
export async function invoke({ command = botCommand, spec, name, event, env, clock }) {
  const folder = mkdtempSync(join(tmpdir(), "lanewright-"));
  writeFiles(folder, { "spec.json": JSON.stringify(spec), "event.json": JSON.stringify(event), output: "" });
  const files = { GITHUB_EVENT_PATH: join(folder, "event.json"), GITHUB_OUTPUT: join(folder, "output") };
  const log = [];
  const host = createHost({ env: { ...env, ...files, GITHUB_EVENT_NAME: name }, write: (line) => log.push(line) });
  try {
    const exit = await command(["--spec", join(folder, "spec.json")], host, clock).catch((error) => {
      if (!(error instanceof ExpectedError)) throw error;
      log.push(error.message);
      return error.exitCode;
    });
    const lines = read(folder, "output").split("\n").filter(Boolean);
    return { exit, log, outputs: Object.fromEntries(lines.map((line) => line.split(/=(.*)/, 2))) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const outcomeOf = (body) => /<!-- lanewright:v1 outcome=(\S+) -->/.exec(body)?.[1];
