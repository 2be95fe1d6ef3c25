import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sh, trainingStack } from "lanewright";
import { render } from "lanewright/testing";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import example from "../../examples/training-stack";
import { runBuild } from "../support/buildkite-build";
import { repositoryRoot } from "../support/cli";
import { playWorkflow } from "../support/github-expressions";
import { evaluate } from "../support/github-expressions";

const generated = join(repositoryRoot, "generated");
const GREEN = "training-stack-green";

describe("on GitHub", () => {
  const workflow = parse(readFileSync(join(generated, ".github/workflows/training-stack.yml"), "utf8"));
  let runs = 100;
  const play = (event_name, event = {}, { ref = "refs/heads/develop", vars = {}, ...options } = {}) =>
    playWorkflow(
      workflow,
      { github: { event_name, event, ref, repository: "acme/models", run_id: runs++ }, vars },
      options,
    );
  const pull = (action, { labels = [], label, fork = false, number = 7, ...options } = {}) => {
    const pull_request = {
      number,
      labels: labels.map((name) => ({ name })),
      head: { repo: { full_name: fork ? "outsider/models" : "acme/models" } },
    };
    return play(
      "pull_request",
      { action, pull_request, label: label && { name: label } },
      { ref: `refs/pull/${number}/merge`, ...options },
    );
  };
  const lanes = ({ running }) => running.filter((id) => /^(cpu|gpu)-/.test(id));

  test("an opened pull request runs the CPU lane on the fleet, and its next push cancels that run and no other's", () => {
    const [opened, pushed] = [pull("opened"), pull("synchronize")];
    expect([lanes(opened), opened.jobs["cpu-smoke"].runsOn, opened.jobs[GREEN]]).toMatchObject([
      ["cpu-smoke"],
      ["self-hosted", "build-fleet"],
      { runs: true, name: GREEN },
    ]);
    expect([pushed.group, pushed.cancels]).toEqual([opened.group, true]);
    expect(pull("opened", { number: 8 }).group).not.toBe(opened.group);
  });

  test("the fleet's switch sends the CPU lane to a hosted runner", () => {
    expect(pull("opened", { vars: { FLEET_ONLINE: "false" } }).jobs["cpu-smoke"].runsOn).toEqual(["ubuntu-24.04"]);
  });

  test("the GPU label starts the GPU lane, which then runs for each push", () => {
    expect(workflow.on.pull_request.types).toContain("labeled");
    const labelled = pull("labeled", { labels: ["gpu-ci"], label: "gpu-ci" });
    expect([lanes(labelled), labelled.group]).toEqual([["cpu-smoke", "gpu-build"], pull("opened").group]);
    expect(lanes(pull("synchronize", { labels: ["gpu-ci"] }))).toEqual(["cpu-smoke", "gpu-build"]);
  });

  test("an unrelated label cancels nothing, and only relays the verdict under the required name", () => {
    const unrelated = pull("labeled", { labels: ["gpu-ci", "docs"], label: "docs" });
    expect(unrelated.running.map((id) => unrelated.jobs[id].name)).toEqual([`${GREEN}-relay`, GREEN]);
    expect(unrelated.group).not.toBe(pull("opened").group);
    expect(unrelated.jobs[GREEN].name).toBe(GREEN);
  });

  test("a fork stays off our machines but for the commit that the label was put on", () => {
    const opened = pull("opened", { fork: true });
    expect([lanes(opened), opened.jobs["cpu-smoke"].runsOn]).toEqual([["cpu-smoke"], ["ubuntu-24.04"]]);
    expect(lanes(pull("labeled", { fork: true, labels: ["gpu-ci"], label: "gpu-ci" }))).toEqual([
      "cpu-smoke",
      "gpu-build",
    ]);
    for (const action of ["synchronize", "reopened"])
      expect(lanes(pull(action, { fork: true, labels: ["gpu-ci"] }))).toEqual(["cpu-smoke"]);
    const approval = workflow.jobs[GREEN].steps.find(({ name }) => name === "Fail for want of approval");
    const fails = (action) => {
      const pull_request = { labels: [{ name: "gpu-ci" }], head: { repo: { full_name: "fork/models" } } };
      const github = { repository: "acme/models", event: { action, label: { name: "gpu-ci" }, pull_request } };
      return Boolean(evaluate(approval.if, { github, needs: { "cpu-smoke": { result: "success" } } }));
    };
    expect(["synchronize", "reopened", "labeled"].map(fails)).toEqual([true, true, false]);
  });

  test("closing cancels the pull request's run and tests nothing, also when it merges", () => {
    const closed = pull("closed", { labels: ["gpu-ci"], ref: "refs/heads/develop" });
    expect(workflow.on.pull_request.types).toContain("closed");
    expect([closed.running, closed.group, closed.cancels]).toEqual([["changes", GREEN], pull("opened").group, true]);
    expect(closed.jobs[GREEN].name).toBe(GREEN);
  });

  test("the merge queue reports the required check as skipped when no path matches, and is never cancelled", () => {
    const queued = () =>
      play("merge_group", { action: "checks_requested" }, { outputs: { changes: { relevant: "false" } } });
    expect([lanes(queued()), queued().jobs[GREEN], queued().cancels]).toMatchObject([
      [],
      { runs: false, name: GREEN },
      false,
    ]);
    expect(queued().group).not.toBe(queued().group);
    expect(JSON.stringify(workflow.on)).not.toContain("paths");
  });

  test("a push supersedes a push, and leaves a manual GPU run on the same branch alone", () => {
    const [manual, push] = [play("workflow_dispatch"), play("push")];
    expect([lanes(manual), lanes(push)]).toEqual([["cpu-smoke", "gpu-build"], ["cpu-smoke"]]);
    expect([play("push").group, push.cancels]).toEqual([push.group, true]);
    expect([push.group, play("workflow_dispatch").group]).not.toContain(manual.group);
  });

  test("a failed CPU lane spares the GPU, and the all-green lane still runs", () => {
    const failed = play("workflow_dispatch", {}, { results: { "cpu-smoke": "failure" } });
    expect([lanes(failed), failed.jobs[GREEN].runs]).toEqual([["cpu-smoke"], true]);
  });

  test("toolchains and images are deleted only on a hosted runner", () => {
    const deleting = Object.values(workflow.jobs).flatMap(({ steps }) =>
      steps.filter(({ run }) => /sudo rm|prune/.test(run)),
    );
    expect(deleting.map((step) => step.if)).toEqual(["runner.environment == 'github-hosted'"]);
  });
});

const changed = ["packages/trainer/model.py"];

test.each([
  ["a pull request", { pullRequest: {}, changed }, ["cpu-smoke-pr"]],
  ["one that touches other paths", { pullRequest: { labels: ["gpu-ci"] }, changed: ["docs/a.md"] }, []],
  ["one with the label", { pullRequest: { labels: ["gpu-ci"] }, changed }, ["cpu-smoke-pr", "gpu-build-pr"]],
  [
    "a fork as it is labelled",
    { pullRequest: { fork: true, labels: ["gpu-ci"], label: "gpu-ci" }, action: "labeled", changed },
    ["cpu-smoke-pr-fallback", "gpu-build-pr"],
  ],
  [
    "that fork's next push",
    { pullRequest: { fork: true, labels: ["gpu-ci"] }, action: "synchronize", changed },
    ["cpu-smoke-pr-fallback", "gpu-build-approval-pr"],
  ],
  ["a push, whose changes Buildkite cannot tell", { branch: "develop" }, ["cpu-smoke"]],
  ["a push to another branch", { branch: "topic" }, []],
  ["the merge queue", { branch: "gh-readonly-queue/develop/pr-7", mergeQueue: "develop" }, ["cpu-smoke"]],
  [
    "a manual build with the fleet off",
    { source: "ui", env: { FLEET_ONLINE: "false" } },
    ["cpu-smoke-fallback", "gpu-build"],
  ],
])("on Buildkite, %s runs the right lanes", async (_, build, expected) => {
  const { ran } = await runBuild(generated, ".buildkite/training-stack.yml", build, { dryRun: true });
  expect(ran.filter((key) => /^(cpu|gpu)-/.test(key))).toEqual(expected);
});

test("one CUDA version feeds the runner's label and the image, on both targets", () => {
  const checks = { Test: sh`pytest` };
  const stack = trainingStack({ directory: "ml", cuda: "13.0", cpu: { checks }, gpu: { checks } });
  expect(render(stack, "github")).toMatch(/runs-on: \[self-hosted, gpu-cuda-13\.0\][^]*--build-arg CUDA_VERSION=13\.0/);
  expect(render(stack, "buildkite")).toContain("queue: gpu-cuda-13-0");
});

test("a user can add a step in the middle and change a lane's permissions", () => {
  const changedStack = example.withLane("cpu-smoke", (lane) =>
    lane.insertAfter("Build the CPU image", sh`echo scan`.named("Scan")).with({ permissions: { packages: "read" } }),
  );
  const job = parse(render(changedStack, "github")).jobs["cpu-smoke"];
  const names = job.steps.map(({ name }) => name);
  expect([names[names.indexOf("Scan") - 1], job.permissions]).toEqual([
    "Build the CPU image",
    { packages: "read", contents: "read" },
  ]);
  expect(() => example.withLane("cpu-smok", (lane) => lane)).toThrow('Did you mean "cpu-smoke"');
});

test("wrong options are reported together", () => {
  expect(() => render(trainingStack({ directory: "ml", cuda: 12.6, cpu: { checks: {} }, gpus: {} }), "github")).toThrow(
    /cuda must be text[^]*no option "gpus"/,
  );
});
