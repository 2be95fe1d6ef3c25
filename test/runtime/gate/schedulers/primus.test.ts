import { expect, test } from "vitest";
import { scratch } from "../../../support/cli";
import { eventually, gateIn, leg, verdicts } from "../support/gate";
import { fakePrimus } from "../support/primus";

async function setUp(spec = {}, options = {}) {
  const primus = await fakePrimus(options);
  const { gate } = gateIn({ legs: { a: leg("true") }, ...primus.spec, ...spec }, { env: primus.env });
  return { primus, gate, run: (env) => gate(["run", "--format", "json"], env) };
}
const sleeping = { legs: { a: leg("exec sleep 280") } };

test("a create whose reply is lost is adopted, not sent again, though the list lags", async () => {
  const { primus, run } = await setUp();
  primus.fault("POST /api/v1/workloads", { drop: "reply" });
  expect(verdicts(await run())).toEqual({ a: "pass at scheduler" });
  expect(primus.requestsTo("POST /api/v1/workloads")).toHaveLength(1);
});

test("a create that never arrived is sent again once the list has settled", async () => {
  const { primus, run } = await setUp({ timing: { settle: "1s" } }, { lag: 0 });
  primus.fault("POST /api/v1/workloads", { status: 502 });
  expect(verdicts(await run())).toEqual({ a: "pass at scheduler" });
  expect(primus.workloads).toHaveLength(1);
});

test("the request carries a timeout, a priority and secret references, and neither an id nor a value", async () => {
  const { primus, run } = await setUp({
    scheduler: { kind: "primus-safe", workspace: "ws", priority: 2 },
    storage: scratch(),
    legs: {
      "Long.Leg_name-that-goes-on-and-on-and-on-3h": leg("true", {
        nodes: 3,
        secrets: { KEY: { secret: "models", key: "api" } },
      }),
    },
  });
  const result = await run();
  const { body } = primus.workloads[0];
  expect(body).toMatchObject({
    priority: 2,
    timeout: 1020,
    maxRetry: 0,
    secrets: [{ id: "models" }],
    resources: [{ replica: 1, gpu: "1" }, { replica: 2 }],
  });
  expect(Object.keys(body)).not.toEqual(expect.arrayContaining([expect.stringMatching(/^(workloadId|env)$/)]));
  // This machine has no such mount, so the leg does not start without its secret.
  expect(result.stdout).toContain("the secret for KEY is missing or empty (/etc/secrets/models/api)");
  expect(JSON.parse(result.stdout).verdict).toBe("error");
});

test("a request above the quota is not retried, and what was made before it is stopped", async () => {
  const { primus, run } = await setUp({ legs: { ...sleeping.legs, huge: leg("true", { gpus: 16 }) } }, { quota: 8 });
  const result = await run();
  expect(verdicts(result)).toEqual({ a: "error at dispatch", huge: "error at dispatch" });
  expect(result.stdout).toMatch(/503.*exceeds total quota/);
  expect([primus.requestsTo("POST /api/v1/workloads").length, primus.live()]).toEqual([2, []]);
});

test("a bad key fails at once, and is never printed", async () => {
  const { run } = await setUp();
  const result = await run({ LANEWRIGHT_GATE_TOKEN: "ak-revoked" });
  expect(verdicts(result)).toEqual({ a: "error at dispatch" });
  expect(result.stdout).toContain("401");
  expect(result.stdout + result.stderr).not.toContain("ak-revoked");
});

test("a stop that answers 200 and does nothing fails the gate and names the survivor", async () => {
  const { primus, run } = await setUp({ ...sleeping, timing: { queue: "200ms", confirm: "500ms" } }, { lag: 0 });
  primus.admits = false;
  primus.route("POST /api/v1/workloads/:id/stop", () => null);
  const result = await run();
  expect(verdicts(result)).toEqual({ a: "error at deadline" });
  expect(result.stderr).toContain(`may still hold GPUs: ${primus.workloads[0].id}`);
});

test.each([
  [
    "a timeout, which reads as Stopped",
    (primus, workload) => primus.stop(workload, "workload timed out"),
    "error at deadline",
  ],
  ["someone's stop", (primus, workload) => primus.stop(workload, "stopped by ada"), "error at scheduler"],
  [
    "an eviction",
    (primus, workload) =>
      primus.enter(Object.assign(workload, { failedMessage: "Evicted: ephemeral storage" }), "Failed"),
    "error at scheduler",
  ],
])("%s is an infrastructure fault, with its reason", async (_, happen, expected) => {
  const { primus, run } = await setUp(sleeping, { lag: 0 });
  const running = run();
  await eventually(() => primus.workloads.length).toBe(1);
  happen(primus, primus.workloads[0]);
  const result = await running;
  expect(verdicts(result)).toEqual({ a: expected });
  expect(result.stdout).toMatch(/timed out|stopped by ada|ephemeral storage/);
});

test("a sweep reads every page, and stops only this gate's expired workloads", async () => {
  const { primus, gate } = await setUp(sleeping, { lag: 0 });
  await gate(["dispatch"]);
  const { description } = primus.workloads[0].body;
  const add = (name, text, phase) =>
    primus.workloads.push({
      id: name,
      phase,
      body: { displayName: name, description: text },
      history: [{ at: 0, phase }],
    });
  const expired = description.replace(/tag=\w+;expires=\d+/, "tag=0000000000;expires=1");
  for (let index = 0; index < 2500; index++) add(`ended-${index}`, expired, "Succeeded");
  add("expired", expired, "SomeNewPhase");
  add("e2e-look-alike", `copied from ${expired}`, "Running");
  expect((await gate(["sweep"])).exitCode).toBe(0);
  expect(primus.live()).toEqual([primus.workloads[0].body.displayName, "e2e-look-alike"]);
});

test("a sweep whose list fails says so", async () => {
  const { primus, gate } = await setUp({ timing: { confirm: "300ms" } });
  primus.fault("GET /api/v1/workloads", { status: 500, times: Infinity });
  expect(await gate(["sweep"])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("failed list") });
});

test("a leg on several nodes passes only if each of them does, though the job ends with its first", async () => {
  const onLast = (command) => leg(`if [ "$RANK" = 2 ]; then ${command}; fi`, { nodes: 3 });
  const { primus, run } = await setUp({
    storage: scratch(),
    legs: {
      slow: onLast("sleep 2"),
      late: onLast("sleep 2; echo shard 2 is wrong; exit 5"),
      early: leg('test "$RANK" = 0; exec sleep 280', { nodes: 2 }),
    },
  });
  expect(JSON.parse((await run()).stdout).legs).toMatchObject({
    slow: { state: "pass" },
    late: { state: "fail", detail: "node 2: exited with status 5", log: "shard 2 is wrong" },
    early: { state: "fail", detail: "node 1: exited with status 1" },
  });
  expect(primus.live()).toEqual([]);
});
