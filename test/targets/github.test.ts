import {
  action,
  allGreen,
  always,
  artifact,
  buildkite,
  callPipeline,
  capture,
  checkout,
  event,
  github,
  group,
  input,
  manual,
  mergeQueue,
  pipeline,
  pr,
  pullRequest,
  push,
  queue,
  reusable,
  runner,
  schedule,
  secrets,
  sh,
  supersede,
  text,
  trigger,
  vars,
} from "lanewright";
import { plan, render } from "lanewright/testing";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { playWorkflow } from "../support/github-expressions";
import { hosted, pipelineOf, simpleLane, workflowOf } from "../support/one-lane";

const fleet = runner.selfHosted("fleet");
const pullEvent = (action, { fork = false, label, labels = [] } = {}) => ({
  github: {
    event_name: "pull_request",
    repository: "a/b",
    run_id: 1,
    event: {
      action,
      label: { name: label },
      pull_request: {
        number: 1,
        labels: labels.map((name) => ({ name })),
        head: { repo: fork === "deleted" ? null : { full_name: fork ? "x/b" : "a/b" } },
      },
    },
  },
});

test("the defaults are a read-only token that is not kept, bash with pipefail, and a timeout on self-hosted lanes", () => {
  const workflow = workflowOf([
    simpleLane("own", { runsOn: fleet, steps: [checkout()] }),
    simpleLane("pool", { runsOn: runner.scaleSet("arc") }),
    simpleLane("rented"),
  ]);
  expect(workflow).toMatchObject({ permissions: { contents: "read" }, defaults: { run: { shell: "bash" } } });
  expect(workflow.jobs.own.steps).toEqual([
    { uses: expect.stringMatching(/^actions\/checkout@[0-9a-f]{40}$/), with: { "persist-credentials": false } },
  ]);
  expect(Object.values(workflow.jobs).map((job) => [job["runs-on"], job["timeout-minutes"]])).toEqual([
    [["self-hosted", "fleet"], 60],
    ["arc", 60],
    ["ubuntu-24.04", undefined],
  ]);
});

test("needs follow from outputs, results, artifacts and groups", () => {
  const wheel = artifact("wheel", { folder: "dist" });
  const a = simpleLane("a", { outputs: { x: "1" } });
  const [b, c] = [simpleLane("b"), simpleLane("c", { steps: [wheel.upload()] })];
  const tests = group("Tests", [simpleLane("d"), simpleLane("e")], { key: "tests", when: event.is("push") });
  const { jobs } = workflowOf([
    a,
    b,
    c,
    tests,
    simpleLane("last", {
      needs: [tests],
      when: b.result.is("success"),
      steps: [wheel.download(), sh`echo ${a.outputs.x}`],
    }),
  ]);
  expect([jobs.last.needs.toSorted(), jobs.e.if]).toEqual([["a", "b", "c", "d", "e"], "github.event_name == 'push'"]);
});

test.each([
  [undefined, true, []],
  [undefined, "deleted", []],
  [undefined, false, ["a"]],
  ["allow", true, ["a"]],
  ["skip", true, []],
])("with forks %j and fork %j, a self-hosted lane runs as %j", (forks, fork, running) => {
  expect(
    playWorkflow(workflowOf([simpleLane("a", { runsOn: fleet, forks })]), pullEvent("opened", { fork })).running,
  ).toEqual(running);
});

test("a lane that a fork could not run fails the all-green lane, unless it is meant to be skipped", () => {
  const outcome = (forks) => {
    const workflow = workflowOf([simpleLane("a", { runsOn: fleet, forks }), allGreen()]);
    const fails = workflow.jobs["all-green"].steps.some(({ name }) => name === "Fail for want of approval");
    return [playWorkflow(workflow, pullEvent("opened", { fork: true })).running, fails];
  };
  expect([outcome(undefined), outcome("skip")]).toEqual([
    [["all-green"], true],
    [["all-green"], false],
  ]);
});

test("a label moves a fork from the fallback to the fleet for one commit", () => {
  const workflow = workflowOf([
    simpleLane("a", { runsOn: fleet.orElse(hosted, { when: vars("OFF") }), forks: { label: "safe" } }),
  ]);
  const runsOn = (...event) => playWorkflow(workflow, pullEvent(...event)).jobs.a.runsOn.at(-1);
  expect([
    runsOn("labeled", { fork: true, label: "safe" }),
    runsOn("synchronize", { fork: true, labels: ["safe"] }),
  ]).toEqual(["fleet", "ubuntu-24.04"]);
});

test("with no all-green lane, an unrelated label reports under no lane's name", () => {
  const workflow = workflowOf(
    [simpleLane("a"), simpleLane("b", { when: pr.hasLabel("gpu") }), simpleLane("c", { when: always() })],
    { concurrency: supersede() },
  );
  expect(Object.values(playWorkflow(workflow, pullEvent("labeled", { label: "docs" })).jobs)).toMatchObject(
    ["a", "b", "c"].map((id) => ({ runs: false, name: `${id} (not run)` })),
  );
});

test("under supersede(), no other run shares a group with a push, or with another like it", () => {
  const workflow = workflowOf([simpleLane("a")], {
    on: [push(), pullRequest(), mergeQueue(), schedule("0 3 * * *"), manual(), trigger("pull_request_review")],
    concurrency: supersede(),
  });
  const groupOf = (event_name, run_id) =>
    playWorkflow(workflow, {
      github: { event_name, run_id, ref: "refs/heads/main", event: { pull_request: { number: 1 } } },
    }).group;
  const groups = [
    "push",
    "pull_request",
    "merge_group",
    "schedule",
    "workflow_dispatch",
    "pull_request_review",
  ].flatMap((name, place) => [groupOf(name, 2 * place), groupOf(name, 2 * place + 1)]);
  expect(new Set(groups).size).toBe(10);
  expect([groups[0], groups[2]]).toEqual([groups[1], groups[3]]);
});

test("a queue keeps every waiter", () => {
  const job = workflowOf([
    simpleLane("a", { matrix: { gpu: ["h100"] }, concurrency: ({ matrix }) => queue(text`rack-${matrix.gpu}`) }),
  ]).jobs.a;
  expect(job.concurrency).toEqual({ group: "rack-${{ matrix.gpu }}", queue: "max" });
});

test("a reusable pipeline is called with its inputs and permissions, and returns a lane's output", () => {
  const call = reusable({ inputs: { model: input.string({ required: true }) }, secrets: { hub: { required: true } } });
  const tag = capture("tag", sh`HUB=${call.secrets.hub} make ${call.inputs.model}`);
  const build = simpleLane("build", {
    steps: [tag],
    outputs: { tag: tag.outputs.tag },
    permissions: { packages: "write" },
  });
  const shared = pipeline("shared", { on: [call.returning({ tag: build.outputs.tag })], lanes: [build] });
  expect(parse(render(shared)).on.workflow_call.outputs).toEqual({
    tag: { value: expect.stringContaining("${{ jobs.build.outputs.tag || ") },
  });
  const called = callPipeline("image", shared, { with: { model: "small" }, secrets: { hub: secrets("HUB") } });
  const { jobs } = workflowOf([called, simpleLane("use", { steps: [sh`echo ${called.outputs.tag}`] })]);
  expect(jobs.image).toEqual({
    uses: "./.github/workflows/shared.yml",
    with: { model: "small" },
    secrets: { hub: "${{ secrets.HUB }}" },
    permissions: { contents: "read", packages: "write" },
  });
  expect(() => workflowOf([callPipeline("image", shared)])).toThrow(
    /needs the input "model"[^]*needs the secret "hub"/,
  );
});

test("comments land above what they are about", () => {
  const steps = [sh`make`.with({ comment: "Step.\nSecond line." })];
  const printed = render(
    pipeline("ci", {
      comment: "File.",
      on: [push({ comment: "Trigger." })],
      lanes: [simpleLane("a", { comment: "Lane.", comments: { "runs-on#": "Inline." }, steps })],
    }),
  );
  expect(printed).toMatch(
    /\n# File\.\n[^]* {2}# Trigger\.\n {2}push:[^]* {2}# Lane\.\n {2}a:\n {4}runs-on: ubuntu-24.04 # Inline\.\n[^]*# Step\.\n {6}# Second line\.\n {6}- run: make/,
  );
});

test("the runtime comes from the workflow's own commit, whatever the lane checks out", () => {
  const gpu = runner.gpu("h100", { vendor: "nvidia", gpus: 1 });
  const { steps } = workflowOf([simpleLane("a", { runsOn: gpu, steps: [checkout({ ref: "other" })] })]).jobs.a;
  expect(steps.map(({ name }) => name).slice(0, 3)).toEqual([
    "Fetch the Lanewright runtime",
    "Move the runtime out of the workspace",
    "Guard this job's processes and containers",
  ]);
  expect(steps[0].with).not.toHaveProperty("ref");
});

test("what only Buildkite has is an error that names the way out", () => {
  expect(() => render(pipelineOf([simpleLane("a"), buildkite.block("Ship?")]), "github")).toThrow(
    'Give it only: "buildkite"',
  );
  expect(() => workflowOf([simpleLane("a", { when: buildkite.build.branch.is("main") })])).toThrow(
    /Lane "a": GitHub cannot evaluate/,
  );
  expect(() => workflowOf([simpleLane("a")], { on: [schedule("every day")] })).toThrow(
    /GitHub would refuse on\.schedule.*cron/,
  );
});

test("a workflow has defaults only for its scripts, and none at the top where Scorecard would reject them", () => {
  const scored = simpleLane("score", { steps: [checkout(), action("ossf/scorecard-action@v2")] });
  expect(workflowOf([simpleLane("unit")]).defaults).toEqual({ run: { shell: "bash" } });
  expect(workflowOf([simpleLane("label", { steps: [checkout()] })]).defaults).toBeUndefined();
  const { defaults, jobs } = workflowOf([scored, simpleLane("unit")]);
  expect([defaults, jobs.score.defaults, jobs.unit.defaults]).toEqual([
    undefined,
    undefined,
    { run: { shell: "bash" } },
  ]);
});

test("comments on a trigger's paths leave with them", () => {
  const on = [
    pullRequest({ branches: ["main"], paths: ["src/**"], comments: { "paths/0": "Sources", branches: "Releases" } }),
  ];
  const text = render(pipelineOf([simpleLane("unit"), allGreen()], { on, targets: ["github"] }));
  expect([text.includes("# Releases"), text.includes("# Sources")]).toEqual([true, false]);
});

test("a runner with GPUs is refused for a matrix that also gives it a hosted label", () => {
  const runsOn = ({ matrix }) => runner.labelled(matrix.on, { vendor: "nvidia", gpus: 1 });
  expect(() => workflowOf([simpleLane("unit", { matrix: { on: ["h100", "macos-latest"] }, runsOn })])).toThrow(
    "expects GPUs in every cell, but one runs on macos-latest",
  );
  expect(workflowOf([simpleLane("unit", { matrix: { on: ["h100", "a100"] }, runsOn })]).jobs).toHaveProperty("unit");
});

test("a lane that is meant for every label but one runs for those", () => {
  const { name } = github.event.label;
  for (const when of [name.isNot("run-ci"), name.is("run-ci").not()]) {
    const tidy = pipeline("ci", { on: [pullRequest({ types: ["labeled"] })], lanes: [simpleLane("tidy", { when })] });
    const runsFor = (label) => plan(tidy, { event: "pull_request", action: "labeled", labels: [label] }).running;
    expect([runsFor("docs"), runsFor("run-ci")]).toEqual([["tidy"], []]);
  }
});

test("beside such a lane the others still sit out an unrelated label, and allGreen() is refused", () => {
  const { name } = github.event.label;
  const lanes = [
    simpleLane("gpu", { when: pr.hasLabel("run-ci") }),
    simpleLane("tidy", { when: name.isNot("run-ci") }),
  ];
  const ci = (...more) => pipeline("ci", { on: [pullRequest({ types: ["labeled"] })], lanes: [...lanes, ...more] });
  expect(plan(ci(), { event: "pull_request", action: "labeled", labels: ["run-ci", "docs"] }).running).toEqual([
    "tidy",
  ]);
  expect(() => render(ci(allGreen()))).toThrow('Lane "tidy" is for labels that nothing names');
});

test.each([
  [["30m"], 60],
  [["90m"], 150],
  [["40m", "40m"], 140],
  [["6h"], 360],
])("a self-hosted lane whose steps have the timeouts %j gets %i minutes", (timeouts, minutes) => {
  const steps = timeouts.map((timeout) => sh`make`.with({ timeout }));
  const { jobs } = workflowOf([simpleLane("unit", { runsOn: runner.selfHosted("lab"), steps })]);
  expect(jobs.unit["timeout-minutes"]).toBe(minutes);
});
