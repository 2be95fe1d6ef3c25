import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { schedulerContract } from "../../runtime/gate/support/contract";
import { eventually, gateIn, leg, verdicts } from "../../runtime/gate/support/gate";
import { rerunContract } from "../../runtime/gate/support/rerun-contract";
import { collectStderr, scratch, writeFiles } from "../../support/cli";
import { startSlurm } from "./clusters/slurm";

let cluster;
beforeAll(async () => void (cluster = await startSlurm()));
afterAll(() => cluster?.stop());

const slurm = (...args) => cluster.run(...args);
const names = async (...flags) =>
  (await slurm("squeue", "--noheader", "--format=%j", ...flags)).split("\n").filter(Boolean);

schedulerContract(() => ({
  spec: { scheduler: { kind: "slurm" } },
  env: cluster.env,
  live: () => names(),
  all: () => names("--states=all"),
}));

rerunContract(() => ({ spec: { scheduler: { kind: "slurm" } }, env: cluster.env }));

const setUp = (legs, settings = {}, timing = {}) =>
  gateIn({ legs, timing, resubmits: 2, scheduler: { kind: "slurm", ...settings } }, { env: cluster.env }).gate;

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
  const gate = setUp({ a: leg("exec sleep 280", { gpus: 4 }) }, { constraint: "rack0" }, { queue: "1s" });
  const { a } = JSON.parse((await gate(["dispatch", "--legs", "a", "--format", "json"])).stdout);
  await eventually(() => slurm("squeue", "--noheader", "--format=%T", `--jobs=${a}`)).toBe("RUNNING");
  const queued = await setUp(
    { b: leg("true", { gpus: 4 }) },
    { constraint: "rack0" },
    { queue: "1s" },
  )(["run", "--format", "json"]);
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

test("a leg whose time limit is above its partition's does not wait out the queue", async () => {
  await slurm("scontrol", "create", "PartitionName=short", "Nodes=n0,n1", "MaxTime=240");
  const { stdout } = await setUp({ a: leg("true", { duration: "4h" }) }, { partition: "short" })(["run"]);
  expect([stdout, await names()]).toEqual([expect.stringContaining("5h30m is more than the cluster allows"), []]);
});

const stored = (legs, more = {}) =>
  gateIn({ legs, storage: scratch(), scheduler: { kind: "slurm" }, ...more }, { env: cluster.env }).gate;

test("a two-node leg runs once on each node and meets itself, and fails when only its second node does", async () => {
  const meet = `const net = require("net"), { RANK, MASTER_ADDR, MASTER_PORT } = process.env;
    const call = () => net.connect(MASTER_PORT, MASTER_ADDR).on("error", () => setTimeout(call, 100)).resume();
    if (RANK === "0") net.createServer(function (peer) { peer.end(); this.close(); }).listen(MASTER_PORT); else call();`;
  const report = 'echo "$SLURMD_NODENAME $RANK/$WORLD_SIZE $PET_NODE_RANK/$PET_NNODES $CUDA_VISIBLE_DEVICES"';
  const gate = stored({
    both: leg(`${report}; ${process.execPath} -e '${meet}'`, { nodes: 2, gpus: 2, cpus: 2 }),
    second: leg('echo "rank $RANK"; test "$RANK" = 0', { nodes: 2 }),
  });
  const { legs, folder } = JSON.parse((await gate(["run", "--format", "json"])).stdout);
  expect(legs).toMatchObject({
    both: { state: "pass" },
    second: { state: "fail", detail: "node 1: exited with status 1", log: "rank 1" },
  });
  expect(["1.log", "node-1/1.log"].map((log) => readFileSync(join(folder, "both", log), "utf8"))).toEqual([
    expect.stringMatching(/^n0 0\/2 0\/2 \d,\d\n$/),
    expect.stringMatching(/^n1 1\/2 1\/2 \d,\d\n$/),
  ]);
  expect(await names()).toEqual([]);
  const logs = [await gate(["logs", "second"]), await gate(["logs", "second", "--node", "0"])];
  expect(logs.map(({ stdout }) => stdout)).toEqual(["rank 1", "rank 0"]);
});

test("a leg sets its own partition, account, reservation, constraint and flags", async () => {
  await slurm("scontrol", "create", "PartitionName=long", "Nodes=n0,n1");
  const reservation = ["ReservationName=release", "StartTime=now", "Duration=10", "Users=root", "Nodes=n1"];
  await slurm("scontrol", "create", "reservation", ...reservation, "Flags=IGNORE_JOBS");
  const own = { partition: "long", account: "ml", reservation: "release", constraint: "rack1", flags: ["--nice=7"] };
  const gate = setUp({ a: leg("true", { slurm: own }), b: leg("true") }, { partition: "gpu", flags: ["--nice=3"] });
  const ids = JSON.parse((await gate(["dispatch", "--format", "json"])).stdout);
  const show = (id) => slurm("squeue", "--noheader", "--states=all", "--format=%P %a %v %f %y", `--jobs=${id}`);
  expect([await show(ids.a), await show(ids.b)]).toEqual(["long ml release rack1 7", "gpu (null) (null) (null) 3"]);
  expect((await gate(["poll"])).exitCode).toBe(0);
  await slurm("scontrol", "delete", "ReservationName=release");
});

test("a CI secret reaches every node, and is in neither the job's record, its script nor its log", async () => {
  const value = "s3cret, with 'quotes'\nand a second line";
  const hex = Buffer.from(value).toString("hex");
  const check = `test "$(printf %s "$KEY" | od -An -v -tx1 | tr -d ' \n')" = ${hex}; echo "$KEY"; test -z "\${OTHER:-}"`;
  const gate = stored({ a: leg(check, { nodes: 2, secrets: { KEY: { env: "FROM_CI" } } }) });
  const env = { FROM_CI: value, OTHER: "not for legs" };
  const { a } = JSON.parse((await gate(["dispatch", "--format", "json"], env)).stdout);
  const seen = [await slurm("scontrol", "show", "job", a), await slurm("scontrol", "write", "batch_script", a, "-")];
  const { verdict, folder } = JSON.parse((await gate(["poll", "--format", "json"], env)).stdout);
  expect(verdict).toBe("pass");
  expect(readFileSync(join(folder, "a/node-1/1.log"), "utf8")).toBe("***\n***\n");
  expect(seen.join()).not.toContain("s3cret");
});

test("the gate in the guide runs", async () => {
  const guide = readFileSync(new URL("../../../docs/gate-on-slurm.md", import.meta.url), "utf8");
  const spec = JSON.parse(/```json\n([^]*?)```/.exec(guide)[1]);
  expect((await stored(spec.legs, { scheduler: spec.scheduler })(["run"])).exitCode).toBe(0);
});

test("a leg whose slurmd is killed is submitted again, away from that node, and the gate passes", async () => {
  const marks = scratch();
  const command = `[ ! -e ${marks}/node ] || exit 0; echo $SLURMD_NODENAME >${marks}/new; mv ${marks}/new ${marks}/node; sleep 280`;
  const running = stored({ a: leg(command) }, { resubmits: 2 })(["run", "--format", "json"]);
  await eventually(() => existsSync(join(marks, "node"))).toBe(true);
  const lost = readFileSync(join(marks, "node"), "utf8").trim();
  await cluster.loseNode(lost);
  const { verdict, legs, resubmissions } = JSON.parse((await running).stdout);
  await cluster.restoreNode(lost);
  expect([verdict, legs.a.nodes]).toEqual(["pass", [lost === "n0" ? "n1" : "n0"]]);
  expect(resubmissions).toMatchObject([{ legs: ["a"], fault: expect.stringContaining("NODE_FAIL") }]);
  expect(await slurm("scontrol", "show", "job", legs.a.job)).toContain(`ExcNodeList=${lost}`);
});

test("a two-node leg whose first node fails because the second is lost is submitted again, though it needs that node", async () => {
  const marks = scratch();
  const command = `[ ! -e ${marks}/lost ] || exit 0; touch ${marks}/$RANK; until [ -e ${marks}/lost ]; do sleep 0.1; done; exit 1`;
  const running = stored({ a: leg(command, { nodes: 2 }) }, { resubmits: 2 })(["run", "--format", "json"]);
  const said = collectStderr(running);
  await eventually(() => ["0", "1"].every((rank) => existsSync(join(marks, rank)))).toBe(true);
  await cluster.script("kill-node", "n1");
  writeFiles(marks, { lost: "" });
  await eventually(said).toContain("exited with status 1, but node 1 is silent");
  await slurm("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=Not responding");
  await eventually(said).toContain("Submitting it again");
  await cluster.restoreNode("n1");
  expect(JSON.parse((await running).stdout)).toMatchObject({ verdict: "pass", resubmissions: [{ number: 2 }] });
});
