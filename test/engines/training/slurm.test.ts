import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { test, vi } from "vitest";
import { repositoryRoot } from "../../support/cli";
import { startSlurm } from "../gate/clusters/slurm";
import { installOn, trainingScript, until } from "./lab";
import { recordsIn } from "./records";

// The tests mostly wait, so they run side by side, each on a cluster of its own.
vi.setConfig({ testTimeout: 300_000, hookTimeout: 120_000, maxConcurrency: 4 });

const guide = /```sh\n(#!\/bin\/bash\n#SBATCH.*?)```/s.exec(
  readFileSync(join(repositoryRoot, "docs/slurm.md"), "utf8"),
)[1];
const withFlags = (flags) => guide.replace("lanewright monitor", `lanewright monitor ${flags}`);
const PREEMPTION = `PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=urgent Nodes=ALL PriorityTier=9 PreemptMode=OFF`;

async function lab({ onTestFinished, onTestFailed }, settings = {}) {
  const cluster = await startSlurm({ killWait: 20, ...settings });
  const cwd = join(cluster.folder, "work");
  const records = recordsIn(cwd);
  let said = "";
  onTestFailed(() => console.log(said));
  onTestFinished(async () => {
    said = records.read("job.log").replace(/\r[^\r\n]*(?=\r)/g, "");
    await cluster.stop();
  });
  installOn(cluster);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "train.py"), trainingScript);
  const field = (id, name) => cluster.run("squeue", "--noheader", "--states=all", `--jobs=${id}`, `--Format=${name}:`);
  return {
    ...records,
    cluster,
    cwd,
    field,
    async submit(script, flags = [], env = {}) {
      const args = ["--parsable", "--ntasks-per-node=1", "--output=job.log", ...flags];
      return (await execa("sbatch", args, { cwd, input: script, env: { ...cluster.env, ...env } })).stdout;
    },
    training: (tasks = 2) => until(() => records.tasks("training").length >= tasks),
    ended: (id) => until(async () => /^(COMPLETED|FAILED|CANCELLED|TIMEOUT)$/.exec(await field(id, "State"))?.[0]),
    outcomes: () => records.events("end").map(({ outcome }) => outcome),
  };
}

const submitUrgent = ({ cluster }, command) =>
  cluster.run(
    "sbatch",
    "--partition=urgent",
    "--nodes=2",
    "--ntasks-per-node=16",
    "--output=/dev/null",
    `--wrap=${command}`,
  );

/** Each rank had time to save, and the next launch went on from that save. */
function expectResumedFromSave(expect, { tasks, events, outcomes, alive }) {
  expect(
    tasks("saved")
      .map(({ node }) => node)
      .sort(),
  ).toEqual(["n0", "n1"]);
  const saved = `checkpoint-${tasks("saved").find(({ rank }) => rank === "0").step}`;
  expect(tasks("start").map(({ resume }) => resume)).toEqual([null, null, saved, saved]);
  expect(outcomes()).toEqual(["paused", "finished"]);
  expect(events("incident").filter(({ cause }) => cause !== "slowdown")).toEqual([]);
  expect(alive()).toEqual([]);
}

test.concurrent(
  "the guide's script is requeued at its time limit, and finishes from what it saved then",
  async (context) => {
    const { expect } = context;
    const run = await lab(context);
    const id = await run.submit(guide, ["--time=1"]);
    expect(await run.ended(id)).toBe("COMPLETED");
    expectResumedFromSave(expect, run);
    expect(run.tasks("saved").map(({ signals }) => signals)).toEqual([1, 1]);
    expect(await run.field(id, "RestartCnt")).toBe("1");
    expect(run.read("job.log").match(/^(Paused|Finished|Failed)\b/gm)).toEqual(["Paused", "Finished"]);
  },
);

const preempt = ({ cluster }) =>
  cluster.run("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap=true");

test.concurrent.for(["PreemptMode=REQUEUE", "PreemptMode=CANCEL", "PreemptMode=CANCEL GraceTime=120"])(
  "a job that is preempted under %s saves, comes back and finishes",
  async (partition, context) => {
    const run = await lab(context, { conf: PREEMPTION, partition });
    const id = await run.submit(guide);
    await run.training();
    await preempt(run);
    context.expect(await run.ended(id)).toBe("COMPLETED");
    expectResumedFromSave(context.expect, run);
  },
);

test.concurrent("a preempted job comes back although its tasks outlast KillWait", async (context) => {
  const { expect } = context;
  const run = await lab(context, { conf: PREEMPTION, partition: "PreemptMode=CANCEL", killWait: 6 });
  const id = await run.submit(guide, [], { TROUBLE: "hang" });
  await until(() => run.read("job.log").includes("| 5/5000"));
  await preempt(run);
  expect(await run.ended(id)).toBe("COMPLETED");
  expect(await run.field(id, "RestartCnt")).toBe("1");
});

test.concurrent("scancel within a preemption's grace time is not undone", async (context) => {
  const { expect } = context;
  const run = await lab(context, { conf: PREEMPTION, partition: "PreemptMode=CANCEL GraceTime=120" });
  const id = await run.submit(withFlags("--grace 5s"), [], { TROUBLE: "hang" });
  await until(() => run.read("job.log").includes("| 5/5000"));
  await submitUrgent(run, "true");
  await until(() => run.read("job.log").includes("Slurm has preempted"));
  await run.cluster.run("scancel", id);
  expect(await run.ended(id)).toBe("CANCELLED");
  expect(await run.field(id, "RestartCnt")).toBe("0");
});

test.concurrent("a job that a preemption only suspends goes on, and is not requeued", async (context) => {
  const { expect } = context;
  const shared = "OverSubscribe=FORCE:1";
  const run = await lab(context, {
    conf: `${PREEMPTION.replace("REQUEUE", "SUSPEND,GANG")} ${shared}`,
    partition: shared,
  });
  const id = await run.submit(guide);
  await run.training();
  await submitUrgent(run, "sleep 3");
  await until(async () => (await run.field(id, "State")) === "SUSPENDED");
  await until(async () => (await run.field(id, "State")) === "RUNNING");
  // A crash makes the monitor ask Slurm why.
  for (const { pid } of run.tasks("start")) process.kill(pid, "SIGKILL");
  expect(await run.ended(id)).toBe("COMPLETED");
  expect([run.outcomes(), await run.field(id, "RestartCnt")]).toEqual([["finished"], "0"]);
});

test.concurrent("a task that is killed behind its script's tee is restarted", async (context) => {
  const { expect } = context;
  const run = await lab(context);
  writeFileSync(
    join(run.cwd, "task.sh"),
    '(echo step 1 loss 2; [ "$LANEWRIGHT_ATTEMPT$SLURM_PROCID" != 11 ] || kill -KILL $BASHPID) | tee',
  );
  const id = await run.submit(guide.replace("python3 train.py", "bash task.sh"));
  expect(await run.ended(id)).toBe("COMPLETED");
  expect(run.events("incident")).toMatchObject([{ cause: "killed" }]);
});

test.concurrent("a hang behind a progress bar is noticed, and no task outlives the restart", async (context) => {
  const { expect } = context;
  const run = await lab(context);
  const id = await run.submit(withFlags("--stall 5s --grace 1s"), [], { TROUBLE: "hang" });
  expect(await run.ended(id)).toBe("COMPLETED");
  expect(run.events("incident")).toMatchObject([{ cause: "stall", step: 5 }]);
  expect(run.tasks("start")).toHaveLength(4);
  expect(run.alive()).toEqual([]);
});

test.concurrent("from a login node, the monitor reads the bar of an srun and has its tasks save", async (context) => {
  const { expect } = context;
  const run = await lab(context);
  // With pids of its own it sees no task, as on another host.
  const apart = ["unshare", "--pid", "--kill-child", "--mount-proc", `--wd=${run.cwd}`];
  const monitor = [join(run.cluster.folder, "bin/lanewright"), "monitor", "--checkpoints=out", "--time-limit=40s"];
  await run.cluster.script("exec", ...apart, ...monitor, "--", "srun", "--nodes=2", "python3", "train.py");
  expect(run.events("end")).toMatchObject([{ outcome: "paused", totalSteps: 5000 }]);
  expect(run.tasks("saved").map(({ signals }) => signals)).toEqual([1, 1]);
});

test.concurrent("scancel lets the tasks save, and the job stays cancelled", async (context) => {
  const { expect } = context;
  const run = await lab(context);
  const id = await run.submit(guide);
  await run.training();
  await run.cluster.run("scancel", id);
  expect(await run.ended(id)).toBe("CANCELLED");
  expect(run.tasks("saved").map(({ signals }) => signals)).toEqual([1, 1]);
  expect(run.outcomes()).toEqual(["cancelled"]);
  expect(run.read("job.log")).toContain("Failed or cancelled.");
});

test.concurrent(
  "with its budget of requeues spent, a job pauses with status 75 and spares other steps",
  async (context) => {
    const { expect } = context;
    const run = await lab(context);
    const script = withFlags("--max-requeues 0 --time-limit 12s")
      .replace("trap : TERM", "srun --overlap sleep 200 & other=$!")
      .replace("exit $status", 'kill -0 $other && echo "The other step lives."; exit $status')
      .replace("srun python3", "srun --overlap python3");
    const id = await run.submit(script);
    expect(await run.ended(id)).toBe("FAILED");
    expect(await run.cluster.run("scontrol", "show", "job", id)).toContain("ExitCode=75:0");
    expect(run.read("job.log")).toMatch(/the budget of requeues \(0\) is spent[^]*The other step lives/);
  },
);

test.concurrent("after a lost node the run goes on from its checkpoint on another", async (context) => {
  const { expect } = context;
  const run = await lab(context);
  const id = await run.submit(guide, ["--nodes=1"], { TROUBLE: "save-early" });
  await run.training(1);
  await run.cluster.loseNode(run.tasks("start")[0].node);
  expect(await run.ended(id)).toBe("COMPLETED");
  const [first, second] = run.tasks("start");
  expect(second.node).not.toBe(first.node);
  expect(second.resume).toBe("checkpoint-2");
});

test.concurrent("a monitor in each of two tasks is refused, with the right form", async (context) => {
  const { expect } = context;
  const run = await lab(context);
  const id = await run.submit(guide.replace(/lanewright (.*) srun/, "srun lanewright $1"));
  expect(await run.ended(id)).toBe("FAILED");
  expect(run.read("job.log")).toContain("lanewright monitor [options] -- srun python train.py");
  expect(run.tasks("start")).toEqual([]);
});
