import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { LOST, runOf, withRuns } from "../runtime/rerun/fake-runs";
import { act, pullRequestEvent } from "../support/act";
import { scratch } from "../support/cli";
import { fakeGitHub } from "../support/fakes/github";
import { paged } from "../support/fakes/server";
import { cloudPipeline, cloudRunner, create, fakeCloud } from "../support/on-demand";
import { projectWith } from "../support/project";
import { shellSuite, storeStubsForAct } from "../support/test-lane";

async function play({ fault, machine, fork, attempt = 1, labelOf = (name) => name, cancels } = {}) {
  const [cloud, github] = [fakeCloud(fault), await fakeGitHub({ token: "runners-token" })];
  github.route("GET /repos/acme/models/actions/runners", (request) => {
    const view = (name, id) => ({ id, name, status: "online", busy: false, labels: [{ name: labelOf(name) }] });
    return paged(request, cloud.running().map(view), "runners");
  });
  github.route("GET /repos/acme/models/actions/runs/1/jobs", (request) =>
    paged(request, [{ status: "in_progress", labels: [labelOf(`lw-train-116f54-1`)] }], "jobs"),
  );
  const run = await act(projectWith(cloudPipeline(machine).with({ targets: ["github"] })), "pull_request", {
    payload: pullRequestEvent({ fork }),
    labels: [labelOf(`lw-train-116f54-1`)],
    secrets: { RUNNERS_TOKEN: "runners-token", GITHUB_TOKEN: "runners-token" },
    env: { ...cloud.env, GITHUB_API_URL: github.url, GITHUB_RUN_ATTEMPT: attempt },
    async onStart({ cancel }) {
      if (!cancels) return;
      await vi.waitUntil(cloud.isHanging, { timeout: 100_000 });
      cancel();
    },
  });
  writeFileSync(join(cloud.folder, "released"), "");
  expect(cloud.running(), run.log).toEqual([]);
  expect(run.log).not.toContain("Could not tell");
  return { ...run, events: cloud.log(), results: [run.jobs.train?.result, run.jobs["all-green"]?.result] };
}

const ONCE = ["start NAME", "test", "stop NAME task-7"];

test.each([
  ["success", {}, ONCE, "success"],
  [
    "a label that the start chose",
    { machine: { label: create.outputs.task }, labelOf: () => "task-7" },
    ONCE,
    "success",
  ],
  ["a failure", { fault: "test" }, ONCE, "failure"],
  ["a start that broke off", { fault: "start" }, ["start NAME", "stop NAME task-7"], "failure"],
  ["a start that broke off before its outputs", { fault: "early" }, ["start NAME", "stop NAME"], "failure"],
  [
    "a machine that never comes online",
    { machine: { deadline: "2s" }, labelOf: () => "other" },
    ["start NAME", "stop NAME task-7"],
    "failure",
  ],
])("%s leaves no machine", async (_, options, events, result) => {
  const run = await play(options);
  expect([run.events, run.results], run.log).toEqual([events, [result, result]]);
});

test("a cancel leaves no machine", async () => {
  const { events, log } = await play({ fault: "hang", cancels: true });
  expect(events, log).toEqual(ONCE);
});

test("a cancel during the start leaves no machine", async () => {
  const { events, log } = await play({ fault: "slow-start", cancels: true });
  expect(events, log).toEqual(["start NAME", expect.stringMatching(/^stop NAME/)]);
});

test("a fork starts none, and is not green", async () => {
  const { events, results, log } = await play({ fork: true });
  expect([events, results[1]], log).toEqual([[], "failure"]);
});

test("after a lost runner the run starts again from the start job, which makes a new machine", async () => {
  const github = await fakeGitHub({ token: "fake-token" });
  const jobs = [
    ["train (start machine)", "success"],
    ["train", "failure", LOST],
    ["train (stop machine)", "success"],
    ["all-green", "failure"],
  ];
  const { writes } = withRuns(github, { runs: [runOf()], jobs });
  const retry = await act(projectWith(cloudPipeline({}, { retry: { lostRunner: true } })), "workflow_run", {
    payload: { action: "completed", workflow_run: runOf() },
    env: { GITHUB_API_URL: github.url },
  });
  expect(writes, retry.log).toEqual(["rerun from train (start machine)"]);
  const second = await play({ attempt: 2 });
  expect([second.events, second.results], second.log).toEqual([ONCE, ["success", "success"]]);
});

test("on the schedule, the retry workflow fails while a stop job has not passed", async () => {
  const github = await fakeGitHub({ token: "fake-token" });
  const now = new Date().toISOString();
  const run = runOf({ created_at: now, updated_at: now, run_attempt: 15 });
  const jobs = [
    ["train (start machine)", "success"],
    ["train (stop machine)", "failure"],
  ];
  withRuns(github, { runs: [run, { ...run, id: 1, workflow_id: 1 }], jobs });
  github.route("GET /repos/acme/models/actions/workflows/1/runs", (request) => paged(request, [], "workflow_runs"));
  github.route("GET /repos/acme/models/actions/runs", (request) => paged(request, [run], "workflow_runs"));
  const look = await act(projectWith(cloudPipeline()), "schedule", { env: { GITHUB_API_URL: github.url } });
  expect([look.jobs["stop-machines"]?.result, look.log]).toEqual([
    "failure",
    expect.stringContaining("The machine of train may be running"),
  ]);
});

test("a test lane gets a machine for each shard that has tests", async () => {
  const [cloud, github] = [fakeCloud(), await fakeGitHub({ token: "fake-token" })];
  const runsOn = cloudRunner({ startWaits: true });
  const { root, takeRuns } = shellSuite({ a: "true", b: "true" }, { runsOn, shards: 3 });
  const workflow = readFileSync(join(root, ".github/workflows/ci.yml"), "utf8");
  const labels = workflow.match(/lw-kernels-[\w-]+-/g).map((start) => `${start}1`);
  github.route("GET /repos/acme/models/actions/runs/1/jobs", (request) =>
    paged(request, [{ status: "in_progress", labels }], "jobs"),
  );
  const { jobs, log } = await act(root, "pull_request", {
    workflow: "ci.yml",
    payload: pullRequestEvent(),
    labels,
    stubs: storeStubsForAct(root),
    env: { ...cloud.env, STORE: scratch(), GITHUB_API_URL: github.url },
  });
  expect([jobs["all-green"]?.result, takeRuns(), cloud.running()], log).toEqual(["success", ["a", "b"], []]);
  expect(cloud.log().filter((line) => line === "start NAME")).toHaveLength(2);
});
