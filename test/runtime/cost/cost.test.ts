import { readFileSync } from "node:fs";
import { join } from "node:path";
import { allGreen, callWorkflow, lane, pipeline, push, runner, sh, vars } from "lanewright";
import { renderFiles } from "lanewright/testing";
import { expect, test } from "vitest";
import { runBundle, scratch } from "../../support/cli";
import { fakeBuildkite } from "../../support/fakes/buildkite";
import { fakeBuildkiteAgent } from "../../support/fakes/buildkite-agent";
import { fakeGitHub } from "../../support/fakes/github";
import { cursorPaged, paged } from "../../support/fakes/server";
import { specOf } from "../../support/specs";

const gpus = (label, count) => runner.gpu(label, { vendor: "nvidia", gpus: count });
const steps = [sh`make`];
const files = renderFiles(
  pipeline("ci", {
    on: [push()],
    targets: ["github", "buildkite"],
    cost: true,
    lanes: [
      lane("train", { runsOn: gpus("big", 8).orElse(gpus("small", 2), { when: vars("BIG").is("off") }), steps }),
      lane("train-docs", { runsOn: runner.hosted("ubuntu-24.04"), steps }),
      lane("cells", {
        runsOn: gpus("small", 2),
        matrix: { size: ["s", "m"] },
        name: ({ matrix }) => matrix.size,
        steps,
      }),
      callWorkflow("other", "./.github/workflows/other.yml", { only: "github" }),
      allGreen(),
    ],
  }),
);
const minute = (count) => (count === undefined ? null : new Date(Date.UTC(2026, 0, 1, 0, count)).toISOString());

async function report(target, env) {
  const root = scratch({ "spec.json": JSON.stringify(specOf(files, `ci/cost.${target}`)), summary: "" });
  const run = await runBundle("cost", ["--spec=spec.json"], {
    cwd: root,
    env: { GITHUB_STEP_SUMMARY: join(root, "summary"), ...env },
  });
  return { ...run, summary: readFileSync(join(root, "summary"), "utf8") };
}
const onGithub = (fake) => report("github", { ...fake.env, GITHUB_ACTIONS: "true", GITHUB_RUN_ID: "5" });
const BUILD = { BUILDKITE_ORGANIZATION_SLUG: "acme", BUILDKITE_PIPELINE_SLUG: "ci", BUILDKITE_BUILD_NUMBER: "5" };

test("on GitHub every attempt counts once, with the GPUs of the runner that it got", async () => {
  const job = (name, label, [created, started, completed], conclusion = "success", taken = true) => ({
    name,
    labels: label ? ["self-hosted", label] : ["ubuntu-24.04"],
    status: conclusion ? "completed" : "in_progress",
    conclusion,
    runner_name: taken ? "host-1" : "",
    created_at: minute(created),
    started_at: minute(started),
    completed_at: minute(completed),
  });
  const jobs = [
    job("train", "big", [0, 12, 22], "failure"),
    job("train-docs", undefined, [1, 1, 3]),
    job("s", "small", [2, 2, 20], "cancelled", false),
    job("m", "small", [2, 2, 2], "skipped", false),
    job("other / test", "big", [3, 4, 5]),
    job("train", "small", [30, 31, 61]),
    job("train-docs", undefined, [30, 1, 3]),
    job("m", "small", [31, 32, 35]),
    job("cost", undefined, [62, 62], null),
  ];
  const fake = await fakeGitHub();
  fake.route("GET /repos/acme/trainer/actions/runs/5/jobs", (request) =>
    paged(request, request.query.get("filter") === "all" ? jobs : jobs.slice(5), "jobs"),
  );
  expect((await onGithub(fake)).summary.trim()).toMatchInlineSnapshot(`
    "### Cost: at least 146.0 GPU-minutes, longest queue 18m

    | Lane | Result | Queued | Ran | GPUs | GPU-minutes |
    | --- | --- | --- | --- | --- | --- |
    | train, attempt 1 | failure | 12m | 10m | 8 | 80.0 |
    | train-docs | success | 0s | 2m | 0 | 0.0 |
    | s | cancelled | 18m | never | 2 | 0.0 |
    | other / test | success | 1m | 1m | unknown | unknown |
    | train, attempt 2 | success | 1m | 30m | 2 | 60.0 |
    | m | success | 1m | 3m | 2 | 6.0 |"
  `);
});

test("on Buildkite the wait for a concurrency group counts as queue time", async () => {
  const job = (name, key, queue, [runnable, started, finished], more = {}) => ({
    id: name,
    type: "script",
    name,
    step_key: key,
    agent_query_rules: [`queue=${queue}`],
    state: "passed",
    runnable_at: minute(runnable),
    started_at: minute(started),
    finished_at: minute(finished),
    ...more,
  });
  const jobs = [
    job("train", "train", "big", [5, 7, 17], { state: "failed", concurrency_wait_time_ms: 300_000 }),
    job("train", "train", "big", [17, 18, 28]),
    job("train", "train-fallback", "small", [], { state: "broken" }),
    job("train-docs", "train-docs", "default", [1, 1, 3]),
    job("s | m", "cells", "small", [2, 4, 5]),
    { id: "wait", type: "waiter" },
  ];
  const [fake, agent] = [await fakeBuildkite({ organization: "acme" }), fakeBuildkiteAgent()];
  fake.route("GET /v2/organizations/acme/pipelines/ci/builds/5/jobs", (request) => cursorPaged(request, jobs));
  await report("buildkite", { ...fake.env, ...agent.env, ...BUILD, GITHUB_STEP_SUMMARY: undefined });
  expect(agent.annotations().join().trim()).toMatchInlineSnapshot(`
    "### Cost: 162.0 GPU-minutes, longest queue 7m

    | Lane | Result | Queued | Ran | GPUs | GPU-minutes |
    | --- | --- | --- | --- | --- | --- |
    | train, attempt 1 | failed | 7m | 10m | 8 | 80.0 |
    | train-docs | passed | 0s | 2m | 0 | 0.0 |
    | s \\| m | passed | 2m | 1m | 2 | 2.0 |
    | train, attempt 2 | passed | 1m | 10m | 8 | 80.0 |"
  `);
});

test("a refusal, or a missing secret, is a warning that names the fix", async () => {
  const github = await fakeGitHub();
  github.fault("GET /repos/*", { status: 403, body: { message: "Resource not accessible by integration" } });
  expect(await onGithub(github)).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/::warning.*not reported.*not accessible/),
  });
  const env = { ...(await fakeBuildkite()).env, ...fakeBuildkiteAgent().env, ...BUILD };
  expect(await report("buildkite", { ...env, BUILDKITE_API_TOKEN: "", FAKE_AGENT_FAILS: "secret" })).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining("as the Buildkite secret READ_BUILDS_TOKEN"),
  });
});
