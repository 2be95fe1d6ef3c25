import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { repositoryAt } from "../test/support/git";
import { fairEnv, lanewright, printTable, timeProcess } from "./measure";

/** A gate on this machine whose first leg prints `lines` lines and fails, and whose others pass. */
function measure(size: number, lines: number): Record<string, number> {
  const folder = mkdtempSync(join(tmpdir(), "lanewright-"));
  const cwd = mkdtempSync(join(folder, "checkout-"));
  const leg = (place: number): object => ({ command: place > 0 ? "true" : `seq ${lines}; exit 1`, duration: "1m" });
  const legs = Object.fromEntries(Array.from({ length: size }, (_, place) => [`leg-${place}`, leg(place)]));
  const spec = { version: 1, name: "bench", storage: join(folder, "storage"), legs, timing: { poll: "200ms" } };
  const { git, commit } = repositoryAt(cwd);
  git("init", "-q");
  commit({ "gate.json": JSON.stringify(spec) });
  const env = { ...fairEnv, GITHUB_ACTIONS: "", BUILDKITE: "", XDG_STATE_HOME: folder };
  const time = (args: readonly string[], status: number, runs: number): number =>
    timeProcess(lanewright("gate", ...args, "--spec=gate.json"), {
      cwd,
      env,
      runs,
      exitCodes: [status],
    });
  const row = {
    Legs: size,
    "Lines of log": lines,
    "run, s": time(["run"], 1, 1),
    "run --failed, s": time(["run", "--failed"], 1, 3),
    "logs, s": time(["logs", "leg-0"], 0, 3),
  };
  rmSync(folder, { recursive: true });
  return row;
}

printTable([measure(2, 10), measure(8, 100_000), measure(80, 1_000_000)]);
