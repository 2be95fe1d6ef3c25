import { deepStrictEqual } from "node:assert";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cliPath } from "../test/support/files";

const result = {
  file: "state.json",
  health: { crashes: { max: 0 } },
  outcome: { field: "stop_reason", pass: ["converged"] },
  metrics: { speedup: { min: 1.1 } },
};
const write = (fields) => `echo '${JSON.stringify({ crashes: 0, ...fields })}' >"$LEG_DIR/state.json"`;
const converge = (speedup) => write({ stop_reason: "converged", speedup });

const legs = {
  "unit-tests": { command: "sleep 1", duration: "1m" },
  // The launcher returns at once, and the work goes on without it.
  "detached-training": { command: `(sleep 3; ${converge(1.4)}) &`, duration: "1m", result },
  "exits-0-too-soon": { command: "echo launched, surely; sleep 1", duration: "1m", result },
  "slower-than-before": { command: `sleep 2; ${converge(0.9)}`, duration: "1m", result },
  "crashes-and-hangs": { command: `echo worker 3 died; ${write({ crashes: 1 })}; sleep 600`, duration: "1h", result },
};

const folder = mkdtempSync(join(tmpdir(), "lanewright-demo-"));
const gate = (...args) =>
  spawnSync(process.execPath, [cliPath, "gate", ...args, "--spec", "gate.json"], {
    cwd: folder,
    env: { PATH: process.env.PATH, TERM: process.env.TERM, XDG_STATE_HOME: folder },
    stdio: "inherit",
  }).status;

try {
  writeFileSync(join(folder, "gate.json"), JSON.stringify({ version: 1, name: "demo", legs }));
  console.log("Five legs run on this machine. Three are broken, and none of those exits with an error.\n");
  const broken = gate("run");
  console.log("\nThe hung leg was stopped at its verdict. Is anything left?\n");
  const listed = gate("status");
  console.log("\nThe two sound legs alone:\n");
  deepStrictEqual([broken, listed, gate("run", "--legs", "unit-tests,detached-training")], [1, 0, 0]);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
