import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { recordsIn } from "../../test/engines/training/records";
import { cliPath, repositoryRoot } from "../../test/support/files";

const PREEMPTION = `PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=urgent Nodes=ALL PriorityTier=9 PreemptMode=OFF`;
const PATIENCE_MS = 10 * 60_000;

/** Lightning on both nodes of a real Slurm, under the batch script of the guide. An urgent job preempts it once. */
export async function lightningTrial(prefix: string): Promise<void> {
  // Unix sockets live here, so the path must be short.
  const folder = mkdtempSync("/tmp/lw-");
  const PATH = [join(folder, "bin"), join(prefix, "bin"), process.env.PATH, "/usr/sbin"].join(delimiter);
  const settings = { PATH, DIR: folder, NODES: "2", KILL_WAIT: "30", EXTRA_CONF: PREEMPTION };
  const cluster = (verb: string): Promise<unknown> =>
    execa("bash", [join(repositoryRoot, "test/engines/gate/clusters/slurm.sh"), verb], { env: settings });
  await cluster("up");
  try {
    const cli = `#!/bin/sh\nexec '${process.execPath}' '${cliPath}' "$@"\n`;
    writeFileSync(join(folder, "bin/lanewright"), cli, { mode: 0o755 });
    await preemptOnce(join(folder, "work"), PATH);
  } finally {
    await cluster("down");
  }
  rmSync(folder, { recursive: true });
}

async function preemptOnce(cwd: string, PATH: string): Promise<void> {
  mkdirSync(cwd);
  copyFileSync(join(import.meta.dirname, "train_lightning.py"), join(cwd, "train.py"));
  const { read, tasks, events, alive } = recordsIn(cwd);

  // The nodes' names do not resolve.
  const env = { PATH, MASTER_ADDR: "127.0.0.1", GLOO_SOCKET_IFNAME: "lo", OMP_NUM_THREADS: "1" };
  const slurm = execa({ cwd, env });
  const input = /```sh\n(#!\/bin\/bash\n#SBATCH.*?)```/s.exec(
    readFileSync(join(repositoryRoot, "docs/slurm.md"), "utf8"),
  )?.[1];
  const { stdout: id } = await slurm({ input })`sbatch --parsable --ntasks-per-node=1 --output=job.log`;
  const state = async (): Promise<string> =>
    (await slurm`squeue --noheader --states=all --jobs=${id} --format=%T`).stdout;

  let preempted = false;
  for (const until = Date.now() + PATIENCE_MS; !/COMPLETED|FAILED|CANCELLED/.test(await state()); await sleep(250)) {
    assert.ok(Date.now() < until, `The job has not ended. See ${cwd}.`);
    if (preempted || tasks("training").length < 2) continue;
    await slurm`sbatch --partition=urgent --nodes=2 --exclusive --output=/dev/null --wrap=true`;
    preempted = true;
  }

  console.log(`\npreempted\n${read(".out.monitor/monitor.log")}`);
  assert.equal(await state(), "COMPLETED", `See ${cwd}.`);
  assert.deepEqual(
    events("end").map(({ outcome }) => outcome),
    ["paused", "finished"],
  );
  assert.deepEqual(
    events("incident").filter(({ cause }) => cause !== "slowdown"),
    [],
  );
  assert.ok(Number(events("end")[1]?.loss) < 0.1, "The monitor did not read the loss from the progress bar.");
  const firstLosses = read(".out.monitor/monitor.log").match(/The loss went from \S+/g);
  assert.equal(new Set(firstLosses).size, 1, "The loss curve did not outlive the requeue.");
  const saved = Number(/step=(\d+)/.exec(basename(String(events("start")[1]?.checkpoint)))?.[1]);
  assert.ok(saved >= 70 && saved < 400, `It resumed from step ${saved}, and not from the save at the preemption.`);
  const places = (kind: string): string[] =>
    tasks(kind)
      .map(({ step, node }) => `${step} on ${node}`)
      .sort();
  assert.deepEqual(places("start"), ["0 on n0", "0 on n1", `${saved} on n0`, `${saved} on n1`]);
  assert.deepEqual(places("end"), ["400 on n0", "400 on n1"]);
  // The eight weights should each reach 1, and be the same on both ranks.
  const [one, other] = tasks("end").map(({ weight }) => Number(weight));
  assert.ok(one === other && Math.abs(Number(one) - 8) < 0.5, `The weights sum to ${one} and ${other}.`);
  assert.deepEqual(alive(), []);
  console.log(`Both ranks resumed at step ${saved}, and ended at step 400 with the same weights. No task is left.`);
}
