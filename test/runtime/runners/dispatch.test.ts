import { expect, test } from "vitest";
import { createGitHubClient } from "../../../src/runtime/clients/github";
import { dispatchFor } from "../../../src/runtime/runners/dispatch/loop";
import { fakeClock } from "../../support/fakes/clock";
import { fakeGitHub, secondaryLimit } from "../../support/fakes/github";
import { withActions } from "./fake-actions";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const LABELS = "POST /*scope/labels";

async function setUp(runners = 1) {
  const clock = fakeClock();
  const server = await fakeGitHub({ clock, limit: 5000 });
  const actions = withActions(server);
  for (let index = 1; index <= runners; index++) actions.addRunner(`gpu-${index}`);
  clock.onSleep = actions.step;
  const log = [];
  /** Each call is a new process's worth of dispatcher. */
  const dispatch = async (duration, options = {}) => {
    await dispatchFor({
      github: createGitHubClient({ env: server.env, clock, revalidate: true }),
      repositories: [server.repository],
      log: (line) => log.push(line),
      skipQueueLabel: "jump-queue",
      ageing: 0.25,
      overdue: 12 * HOUR,
      interval: MINUTE,
      clock,
      duration,
      ...options,
    });
  };
  return { clock, server, actions, log, dispatch, started: () => actions.started.map(({ name }) => name) };
}

function queuePullRequests(actions) {
  for (let number = 1; number <= 37; number++) {
    actions.addJob(`pr-${number}`, { score: ((number * 23) % 37) / 4 - 2, minutes: 2 + (number % 3) });
  }
  return actions.jobs.toSorted((a, b) => b.score - a.score).map(({ name }) => name);
}

test("37 pull requests on 4 runners all start, in score order", async () => {
  const { actions, dispatch, started, server } = await setUp(4);
  const byScore = queuePullRequests(actions);
  await dispatch(HOUR);
  expect(started()).toEqual(byScore);
  expect(actions.overbooked).toEqual([]);
  expect(actions.runners.map(({ labels }) => labels)).toEqual(Array(4).fill(["self-hosted", "gpu"]));
  expect(server.requests.filter(({ status }) => status !== 304).length).toBeLessThan(500);
});

test("the order holds through restarts, lost replies, outages and rate limits", async () => {
  const { actions, dispatch, started, server } = await setUp(4);
  const byScore = queuePullRequests(actions);
  server.fault(LABELS, { drop: "reply", skip: 2, times: 5 });
  server.fault("DELETE /*", { drop: "reply", skip: 3, times: 2 });
  server.fault("GET /*/jobs", { status: 502, skip: 100, times: 30 });
  server.fault(LABELS, { ...secondaryLimit(90), skip: 12 });
  for (let restart = 0; restart < 20; restart++) await dispatch(3 * MINUTE).catch(() => {});
  expect(started()).toEqual(byScore);
  expect(actions.overbooked).toEqual([]);
});

test("a restart between handing out a label and the job's start changes nothing", async () => {
  const { actions, dispatch, server } = await setUp(2);
  actions.addJob("only", { score: 1 });
  await dispatch(0);
  await dispatch(0);
  expect(server.requests.filter(({ method }) => method !== "GET")).toHaveLength(1);
});

test.each([
  ["ageing", 3, 8],
  ["being overdue", 1000, 12],
])("%s starts a low score despite an endless stream of higher ones", async (_, score, hours) => {
  const { actions, dispatch, clock } = await setUp();
  const low = actions.addJob("low", { score: 1 });
  const arrive = () =>
    actions.jobs.filter(({ status }) => status === "queued").length < 2 &&
    actions.addJob("high", { score, minutes: 30 });
  clock.onSleep = () => (actions.step(), arrive());
  arrive();
  await dispatch(14 * HOUR, { interval: 30 * MINUTE });
  expect(Math.floor((low.startedAt - low.queuedAt) / HOUR / 2) * 2).toBe(hours);
});

test("skip-queue is honoured only for a writer's label on the job's own pull request", async () => {
  const { actions, dispatch, started, log } = await setUp();
  const asking = (name, score, pull) =>
    actions.addJob(name, { score, minutes: 1, extra: [`ci-skip-queue-pr-${pull}`] });
  asking("writer", -5, 1);
  asking("triager", 3, 2);
  asking("borrowed", 2, 1);
  asking("unlabelled", 1, 4);
  actions.addJob("high", { score: 9, minutes: 1 });
  actions.permissions.set("ada", "write");
  actions.label(1, "jump-queue", "ada");
  actions.label(2, "jump-queue", "ada");
  actions.label(2, "jump-queue", "tri");
  await dispatch(15 * MINUTE);
  expect(started()).toEqual(["writer", "high", "triager", "borrowed", "unlabelled"]);
  expect(log.join("\n")).toContain(
    "acme/trainer#2 does not skip the queue: tri added jump-queue without write access.",
  );
});

test("a skip-queue request that cannot be checked keeps its place", async () => {
  const { actions, dispatch, started, server } = await setUp();
  actions.addJob("asks", { score: 0, extra: ["ci-skip-queue-pr-1"] });
  actions.addJob("high", { score: 1 });
  actions.permissions.set("ada", "admin");
  actions.label(1, "jump-queue", "ada");
  server.fault("GET /*/permission", { status: 403, times: 99 });
  await dispatch(30 * MINUTE);
  expect(started()).toEqual(["high", "asks"]);
});

test("a rare runner is kept for the job that needs it, across the organization's groups", async () => {
  const { actions, dispatch, log } = await setUp(0);
  actions.addRunner("not-ours", ["gpu"], { group: "private" });
  actions.addRunner("big", ["GPU", "h200"], { group: "gpu" });
  actions.addRunner("plain", ["gpu"]);
  actions.addJob("any", { score: 5, hardware: ["gpu"] });
  actions.addJob("needs-h200", { score: 1, hardware: ["gpu", "H200"] });
  actions.addJob("scale-set", { score: 9, hardware: ["arc-pool"] });
  await dispatch(3 * MINUTE);
  expect(actions.started.map(({ name, runner }) => `${name} on ${runner.name}`)).toEqual([
    "needs-h200 on big",
    "any on plain",
  ]);
  expect(log.filter((line) => line.includes("wait for [arc-pool]"))).toHaveLength(1);
});

test("a runner is not held for jobs that wait for another group", async () => {
  const { actions, dispatch, started } = await setUp(0);
  actions.addRunner("outside", ["gpu"], { group: "Default" });
  actions.addRunner("inside", ["gpu"], { group: "gpu" });
  const grouped = { score: 5, hardware: ["gpu"], group: "gpu", extra: ["ci-needs-group-gpu"], minutes: 60 };
  for (let cell = 1; cell <= 8; cell++) actions.addJob(`cell-${cell}`, grouped);
  actions.addJob("anywhere", { score: 1, hardware: ["gpu"] });
  await dispatch(2 * MINUTE);
  expect(started()).toEqual(["anywhere", "cell-1"]);
  expect(actions.runners.map(({ labels }) => labels)).toEqual([["gpu"], ["gpu"]]);
});

test.each([
  ["goes offline", ({ runners }) => (runners[0].online = false)],
  ["takes an undispatched job", ({ runners }) => (runners[0].busy = true)],
  ["never takes it", ({ runners }) => (runners[0].deaf = true)],
])("a job moves on when its runner %s", async (_, mishap) => {
  const { actions, dispatch } = await setUp(2);
  const job = actions.addJob("job", { score: 1 });
  await dispatch(0);
  mishap(actions);
  await dispatch(6 * MINUTE);
  expect(job.runner.name).toBe("gpu-2");
  expect(actions.runners[0].labels).toEqual(["self-hosted", "gpu"]);
});

test("a runner gets no second job while its busy flag lags, or when its job starts in mid-round", async () => {
  const { actions, dispatch, server, started } = await setUp(2);
  actions.runners[0].hidesBusy = true;
  for (const name of ["a", "b", "c"]) actions.addJob(name, { score: 1 });
  actions.runners[1].deaf = true;
  await dispatch(0);
  actions.step();
  actions.runners[1].deaf = false;
  server.fault("GET /repos/*/runners", { before: actions.step });
  await dispatch(3 * MINUTE);
  expect([started(), actions.overbooked]).toEqual([["a", "b"], []]);
});

test("a long queue is read less often, to stay within GitHub's limit for a minute", async () => {
  const { actions, dispatch, clock } = await setUp(0);
  for (let run = 0; run < 200; run++) actions.addJob("job", { score: 1 });
  await dispatch(15_000, { interval: 15_000 });
  expect(clock.sleeps).toEqual([20_000]);
});

test("a dry run changes nothing", async () => {
  const { actions, dispatch, server, log } = await setUp();
  actions.addJob("job", { score: -0.7 });
  await dispatch(0, { dryRun: true });
  expect(log).toEqual(['gpu-1 would get "job" of acme/trainer (score -0.700, waited 0ms).']);
  expect(server.requestsTo(LABELS)).toEqual([]);
});

test("a token that may not list runners, or not label them, ends the dispatcher", async () => {
  const { actions, dispatch, server } = await setUp();
  actions.addJob("job", { score: 1 });
  server.fault("GET /orgs/*", { status: 403, times: 2 }).fault("GET /repos/*/runners", { status: 403 });
  await expect(dispatch(HOUR)).rejects.toThrow('needs the repository permission "Administration"');
  server.fault(LABELS, { status: 403, body: { message: "Resource not accessible" } });
  await expect(dispatch(HOUR)).rejects.toThrow("403 Resource not accessible");
});
