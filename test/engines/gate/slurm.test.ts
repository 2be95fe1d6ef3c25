import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";
import { schedulerContract } from "../../runtime/gate/support/contract";
import { eventually, gateIn, leg, verdicts } from "../../runtime/gate/support/gate";
import { startCluster } from "./clusters/start";

let cluster;
beforeAll(async () => void (cluster = await startCluster("slurm")));
afterAll(() => cluster?.stop());

const slurm = async (program, ...args) => (await execa(program, args, { env: cluster.env })).stdout;
const names = async (...flags) =>
  (await slurm("squeue", "--noheader", "--format=%j", ...flags)).split("\n").filter(Boolean);

schedulerContract(() => ({
  spec: { scheduler: { kind: "slurm" } },
  env: cluster.env,
  live: () => names(),
  all: () => names("--states=all"),
}));

const setUp = (legs, settings = {}, timing = {}) =>
  gateIn({ legs, timing, scheduler: { kind: "slurm", ...settings } }, { env: cluster.env }).gate;

test("a job carries its time limit and resources, is never requeued, and ignores SBATCH_ variables", async () => {
  const gate = setUp(
    { a: leg("exec sleep 280", { duration: "3h", gpus: 2, cpus: 3, memory: "1Gi" }) },
    { partition: "gpu", gpuType: "h100", nice: 5 },
  );
  const { stdout } = await gate(["dispatch", "--format", "json"], { SBATCH_ARRAY_INX: "1-3" });
  const job = await slurm("scontrol", "--oneliner", "show", "job", JSON.parse(stdout).a);
  for (const field of ["TimeLimit=04:30:00", "Requeue=0", "Nice=5", "CPUs/Task=3", "MinMemoryNode=1G", "gpu:h100:2"])
    expect(job).toContain(field);
  expect(job).not.toContain("ArrayJobId");
});

test("a job cancelled from outside, and one that never gets its GPUs, are infrastructure faults", async () => {
  const gate = setUp({ a: leg("exec sleep 280", { gpus: 4 }), b: leg("true", { gpus: 4 }) }, {}, { queue: "1s" });
  const { a } = JSON.parse((await gate(["dispatch", "--legs", "a", "--format", "json"])).stdout);
  await eventually(() => slurm("squeue", "--noheader", "--format=%T", `--jobs=${a}`)).toBe("RUNNING");
  const queued = await setUp({ b: leg("true", { gpus: 4 }) }, {}, { queue: "1s" })(["run", "--format", "json"]);
  expect(verdicts(queued)).toEqual({ b: "error at deadline" });
  await slurm("scancel", a);
  expect(JSON.parse((await gate(["poll", "--format", "json"])).stdout).legs.a).toMatchObject({
    state: "error",
    detail: "stopped from outside",
  });
});

test("a partition that does not exist is refused in Slurm's words", async () => {
  const result = await setUp({ a: leg("true") }, { partition: "nope" })(["run", "--format", "json"]);
  expect(verdicts(result)).toEqual({ a: "error at dispatch" });
  expect(result.stdout).toMatch(/invalid partition/i);
});
