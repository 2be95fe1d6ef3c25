import { allGreen, checkout, lane, pipeline, pullRequest, runner, sh, supersede } from "lanewright";
import { expect, test } from "vitest";
import { act, NEW_PUSH, pullRequestEvent, results } from "../support/act";
import { fakeGitHub } from "../support/fakes/github";
import { projectWith } from "../support/project";
import { HOSTILE_TITLE, sample, SAMPLE_LINES } from "../support/sample-pipeline";

const pull = (options) => pullRequestEvent({ ...NEW_PUSH, title: HOSTILE_TITLE, labels: [], ...options });

test("outputs, both kinds of matrix and a skip work, and a title stays text", async () => {
  const run = await act(projectWith(sample, { VERSION: "1.4.0\n" }), "pull_request", {
    payload: pull(),
    labels: ["fleet"],
  });
  expect(results(run), run.log).toEqual({
    plan: "success",
    listed: "success",
    computed: "success",
    "all-green": "success",
  });
  expect(run.jobs.plan.lines).toContain(`title: ${HOSTILE_TITLE}`);
  // This is asked of a passing run, since act sometimes loses what a failing step prints.
  expect(run.jobs["all-green"].lines).toContain("computed: success");
  expect(run.jobs.listed.lines.toSorted()).toEqual(SAMPLE_LINES.listed);
  expect(run.jobs.computed.lines.toSorted()).toEqual(SAMPLE_LINES.computed);
});

test.each([
  ["the fleet is switched off", { payload: pull(), vars: { FLEET_ONLINE: "false" } }, "success"],
  ["a fork asks", { payload: pull({ fork: true }) }, "success"],
  ["neither holds", { payload: pull() }, undefined],
])("with only a hosted runner there, when %s the lane's result is %s", async (_, options, result) => {
  const run = await act(projectWith(sample, { VERSION: "2.0.0\n" }), "pull_request", {
    ...options,
    args: ["--job", "announce"],
  });
  expect([run.jobs.plan?.result, run.jobs.announce?.result], run.log).toEqual([result, result]);
});

test("a failed lane makes the all-green lane red", async () => {
  const run = await act(projectWith(sample, { VERSION: "1.4.0\n" }), "pull_request", {
    payload: pull(),
    labels: ["fleet"],
    vars: { BREAK: "small" },
  });
  expect(results(run), run.log).toMatchObject({ computed: "failure", "all-green": "failure" });
});

const hosted = runner.hosted("ubuntu-24.04");
const unit = lane("unit", { runsOn: hosted, steps: [checkout(), sh`echo unit`] });
const filtered = pipeline("filtered", {
  on: [pullRequest({ paths: ["training/**"] })],
  concurrency: supersede(),
  lanes: [
    unit,
    lane("kernels", { runsOn: hosted, needs: [unit], paths: ["**.cu"], steps: [sh`echo kernels`] }),
    allGreen(),
  ],
});

test.each([
  [["docs/index.md"], []],
  [["training/train.py"], ["unit"]],
  [["training/attention.cu"], ["unit", "kernels"]],
  ["an outage", ["unit", "kernels"]],
])("a pull request that changes %j runs %j and ends green", async (files, lanes) => {
  const github = await fakeGitHub({ token: "fake-token" });
  if (Array.isArray(files))
    github.route("GET /repos/acme/models/compare/:range", () => ({
      status: "diverged",
      files: files.map((filename) => ({ filename })),
    }));
  const run = await act(projectWith(filtered), "pull_request", {
    payload: pull(),
    env: { GITHUB_API_URL: github.url },
  });
  // With nothing to judge, the all-green job is skipped, which GitHub counts as passed.
  expect(results(run), run.log).toEqual(
    Object.fromEntries(["changes", ...lanes, ...(lanes.length > 0 ? ["all-green"] : [])].map((id) => [id, "success"])),
  );
});
