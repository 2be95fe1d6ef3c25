import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { findProcess } from "../../../src/runtime/monitor/process/table";
import { lanewright, scratch } from "../../support/cli";
import { jsonLines, readOrEmpty } from "../../support/files";

export const trainingScript = join(import.meta.dirname, "training.cjs");
export const until = (condition) => vi.waitUntil(condition, { timeout: 40_000, interval: 20 });

/** A folder in which the stand-in training runs under the real monitor. `plan` is what goes wrong in each launch. */
export function trainingRun(plan = [], files = {}) {
  const cwd = scratch(files);
  const records = (name) => jsonLines(readOrEmpty(cwd, name));
  const launches = () => records("launches.jsonl");
  const alive = () => launches().flatMap(({ pids }) => pids.filter(findProcess));
  const command = [process.execPath, trainingScript, JSON.stringify(plan)];
  const start = (args, env = {}) => {
    const defaults = ["--gpu=off", "--backoff=0s", "--events=events.jsonl"];
    const monitor = lanewright(["monitor", ...defaults, ...args], {
      cwd,
      env: { TMPDIR: cwd, ...env },
      stdin: "ignore",
    });
    onTestFinished(() => void monitor.kill("SIGKILL"));
    return monitor;
  };
  const resuming = ["--checkpoints", "out", "--resume-arg", "--resume"];
  return {
    cwd,
    command,
    resuming,
    start,
    launches,
    alive,
    monitor: (flags = [], env = {}) => start([...resuming, ...flags, "--", ...command], env),
    events: (name) => records("events.jsonl").filter(({ event }) => event === name),
    causes: () => records("events.jsonl").flatMap(({ cause }) => cause ?? []),
    resumedFrom: () => launches().map(({ checkpoint }) => checkpoint && basename(checkpoint)),
    saved: (step) => until(() => existsSync(join(cwd, `out/checkpoint-${step}/trainer_state.json`))),
    expectNothingLeft: () => expect(alive()).toEqual([]),
  };
}
