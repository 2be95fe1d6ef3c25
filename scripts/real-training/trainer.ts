import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { listProcesses, isAlive, findProcess, type Process } from "../../src/runtime/monitor/process/table";
import { dependencyClosure } from "../../src/common/closure";
import { cliPath, jsonLines, read } from "../../test/support/files";

/** The Hugging Face Trainer under torchrun: one run is killed, and one diverges. */
export async function trainerTrials(prefix: string): Promise<void> {
  // SIGKILL to the launcher is the hard case: both workers live on as orphans.
  await trial(prefix, "killed", [], {
    cause: "killed",
    from: "checkpoint-40",
    killAt: "checkpoint-40/trainer_state.json",
  });
  // Trainer prints this loss as 0, and saves checkpoint-60 with NaN weights before the third such report.
  await trial(prefix, "diverged", ["--poison_at", "52"], { cause: "diverged", from: "checkpoint-40" });
}

async function trial(
  prefix: string,
  name: string,
  args: string[],
  expected: { cause: string; from: string; killAt?: string },
): Promise<void> {
  const cwd = mkdtempSync(join(tmpdir(), "lanewright-"));
  const events = (kind: string): Record<string, string>[] =>
    jsonLines(read(cwd, "events.jsonl")).filter(({ event }) => event === kind);
  const flags = ["--checkpoints", "out", "--resume-arg", "--resume_from_checkpoint", "--events", "events.jsonl"];
  const torchrun = [
    join(prefix, "bin/torchrun"),
    "--nproc-per-node=2",
    "--master-addr=127.0.0.1",
    "--master-port=29617",
  ];
  const training = [...torchrun, join(import.meta.dirname, "train.py"), "--output_dir", "out", ...args];
  const env = { HF_HUB_OFFLINE: "1", OMP_NUM_THREADS: "1" };
  const monitor = execa(process.execPath, [cliPath, "monitor", ...flags, "--", ...training], {
    cwd,
    env,
    all: true,
    reject: false,
  });

  const seen = new Map<number, Process>();
  for (let killAt = expected.killAt; monitor.exitCode === null && findProcess(monitor.pid!); await sleep(50)) {
    const all = listProcesses();
    const tree = dependencyClosure([monitor.pid!], (pid) =>
      all.filter(({ parent }) => parent === pid).map((child) => child.pid),
    );
    for (const one of all) if (tree.has(one.pid)) seen.set(one.pid, one);
    if (!killAt || !existsSync(join(cwd, "out", killAt))) continue;
    await sleep(200);
    process.kill(Number(events("start")[0]!.pid), "SIGKILL");
    killAt = undefined;
  }
  const { exitCode, all } = await monitor;
  console.log(
    `\n${name}\n${all
      .split("\n")
      .filter((line) => line.startsWith("[monitor]"))
      .join("\n")}`,
  );
  assert.equal(exitCode, 0, all);
  assert.deepEqual(
    events("incident").map(({ cause }) => cause),
    [expected.cause],
  );
  assert.equal(basename(events("start")[1]!.checkpoint!), expected.from);
  assert.equal(events("end")[0]!.step, 120);
  assert.deepEqual([...seen.values()].filter(isAlive), []);
  const finite =
    "import sys, safetensors.torch as s; assert all(t.isfinite().all() for t in s.load_file(sys.argv[1]).values())";
  await execa(join(prefix, "bin/python"), ["-c", finite, join(cwd, "out/checkpoint-120/model.safetensors")]);
  console.log(`The final weights are finite, and none of ${seen.size} processes is left.`);
  rmSync(cwd, { recursive: true });
}
