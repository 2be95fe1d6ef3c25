import { allGreen, github, pipeline, pr, pullRequest, queue, runner, supersede } from "lanewright";
import { plan, renderFiles } from "lanewright/testing";
import { describe, expect, test } from "vitest";
import { evaluateCondition, evaluateValue, playWorkflow } from "../support/github-expressions";
import { pipelineOf, simpleLane, workflowOf } from "../support/one-lane";
import { specOf } from "../support/specs";

const gpu = simpleLane("gpu", { when: pr.hasLabel("gpu") });
const green = allGreen();
const lanes = [gpu, green, simpleLane("preview", { needs: [green] })];
const on = (action, label = undefined) => ({
  github: {
    event_name: "pull_request",
    run_id: "100",
    event: { action, label: { name: label }, pull_request: { number: 7, labels: [{ name: "gpu" }] } },
  },
});

test.each([
  ["synchronize", undefined, ["gpu", "all-green", "preview"]],
  ["labeled", "gpu", ["gpu", "all-green", "preview"]],
  ["labeled", "docs", ["all-green-relay", "all-green"]],
  ["closed", undefined, ["all-green-relay", "all-green"]],
])("the check has one name and is reported when a pull request is %s %s", (action, label, running) => {
  const workflow = workflowOf(lanes, { concurrency: supersede() });
  expect(playWorkflow(workflow, on(action, label)).running).toEqual(running);
  expect(workflow.jobs["all-green"]).not.toHaveProperty("name");
  expect(workflow.jobs["all-green"].steps.at(-1).env.RESULTS).toContain("needs.all-green-relay.result");
});

describe("with path filters, the job that looks at them relays too", () => {
  const h100 = runner.gpu("h100", { vendor: "nvidia", gpus: 1 });
  const kernels = simpleLane("kernels", { paths: ["csrc/**"] });
  const train = simpleLane("train", { runsOn: h100, needs: [kernels] });
  const options = { on: [pullRequest({ paths: ["src/**"] })], concurrency: supersede() };
  const given = [kernels, train, ...lanes];
  const jobsFor = (action, label, results) => {
    const { jobs, running } = playWorkflow(workflowOf(given, options), on(action, label), { results });
    return running.map((id) => jobs[id].name);
  };

  test.each([["closed"], ["labeled", "docs"]])("when a pull request is %s %s, no lane runs", (action, label) => {
    for (const changes of ["success", "failure"])
      expect(jobsFor(action, label, { changes })).toEqual(["all-green-relay", "all-green"]);
  });

  test("a run that tests has no job of the relay's name, which later runs go by", () => {
    expect(jobsFor("labeled", "gpu")).toEqual(["changes", "kernels", "train", "gpu", "all-green", "preview"]);
    const files = renderFiles(pipelineOf(given, options));
    expect(specOf(files, "ci/verdict").checks).toEqual([{ name: "all-green", relay: "all-green-relay" }]);
  });

  test.each([
    ["closed", "verdict", 355],
    ["synchronize", "changes", 5],
  ])("when it is %s, the job runs %s alone, for %i minutes at most", (action, command, minutes) => {
    const job = workflowOf(given, options).jobs.changes;
    const commands = job.steps.filter((step) => step.with?.command && evaluateCondition(step.if, on(action)));
    expect(commands.map((step) => step.with.command)).toEqual([command]);
    expect(evaluateValue(job["timeout-minutes"], on(action))).toBe(minutes);
  });

  test("a fork's verdict is relayed, and not failed anew for want of approval", () => {
    const { steps } = workflowOf([simpleLane("train", { runsOn: h100 }), green], options).jobs["all-green"];
    const refusal = steps.find(({ name }) => name === "Fail for want of approval");
    const refuses = (action) => {
      const { github: event } = on(action);
      event.event.pull_request.head = { repo: { full_name: "fork/repo" } };
      const needs = { changes: { result: "success", outputs: {} } };
      return evaluateCondition(refusal.if, { github: { ...event, repository: "own/repo" }, needs });
    };
    expect([refuses("synchronize"), refuses("closed")]).toEqual([true, false]);
  });

  test("plan tells the two kinds of run apart", () => {
    const reasonFor = (action, lane = "all-green") =>
      plan(pipelineOf(given, options), { event: "pull_request", action, changed: ["src/a.py"] }).lanes.find(
        ({ id }) => id === lane,
      ).reason;
    expect(reasonFor("closed", "gpu")).not.toContain("repeats the verdict");
    expect(reasonFor("closed")).toContain("repeats the verdict");
    expect(reasonFor("synchronize")).not.toContain("repeats the verdict");
  });

  test("but not where lanes wait for that job in a run that relays, or where two checks do", () => {
    const closing = github.event.action.is("closed");
    const tidying = [
      simpleLane("unit", { when: closing.not() }),
      simpleLane("tidy", { when: closing }),
      kernels,
      green,
    ];
    const types = ["opened", "synchronize", "closed"];
    expect(workflowOf(tidying, { on: [pullRequest({ types })] }).jobs).toHaveProperty("all-green-relay");
    const { jobs } = workflowOf([kernels, green, allGreen("other")], options);
    expect(Object.keys(jobs)).toEqual(expect.arrayContaining(["all-green-relay", "other-relay"]));
  });
});

test("the relay only reads, which a fork's token may", () => {
  expect(new Set(Object.values(workflowOf(lanes).jobs["all-green-relay"].permissions))).toEqual(new Set(["read"]));
});

test.each([[queue("fleet")], [{ group: "fleet", cancelInProgress: true }]])(
  "another label's run stays out of the group %j",
  (concurrency) => {
    const groupOf = (label) => playWorkflow(workflowOf(lanes, { concurrency }), on("labeled", label)).group;
    expect([groupOf("gpu"), groupOf("docs")]).toEqual(["fleet", "ci-run-100"]);
  },
);

test("the relay does not hold a self-hosted runner that the tests may need", () => {
  const files = renderFiles(pipelineOf([gpu, allGreen("green", { runsOn: runner.selfHosted("cpu") })]));
  expect(specOf(files, "ci/verdict").waitMinutes).toBe(2);
});

test("only a pipeline that hears labels gets the workflow that renews a verdict", () => {
  const has = (lane) =>
    ".github/workflows/lanewright-retry.yml" in renderFiles(pipelineOf([lane, green], { concurrency: supersede() }));
  expect([has(gpu), has(simpleLane("unit"))]).toEqual([true, false]);
});

test("plan says where the check's verdict comes from", () => {
  const planned = plan(pipelineOf(lanes), { event: "pull_request", action: "labeled", labels: ["gpu", "docs"] });
  expect(planned.lanes.filter(({ status }) => status === "runs")).toMatchObject([
    { id: "all-green", reason: "it repeats the verdict of the run that tested this commit" },
  ]);
});

test("a lane that would sit out an edit is refused, unless the check leaves it out", () => {
  const unit = simpleLane("unit", { when: github.event.action.is("edited").not() });
  const title = simpleLane("title", { when: github.event.action.is("edited") });
  const ci = (...given) => pipeline("ci", { on: [pullRequest({ types: ["synchronize", "edited"] })], lanes: given });
  expect(() => renderFiles(ci(unit, green))).toThrow('Lane "unit" is skipped when the pull request is "edited"');
  expect(() => renderFiles(ci(unit, title, allGreen("green", { except: [unit] })))).not.toThrow();
});

test("a lane that would sit out a reopening is refused, as that would clear its failure", () => {
  const unit = simpleLane("unit", { when: github.event.action.is("synchronize") });
  expect(() => workflowOf([unit, green])).toThrow('Lane "unit" is skipped when the pull request is "reopened"');
});

describe("a trigger that lists closed", () => {
  const closing = github.event.action.is("closed");
  const tidy = simpleLane("tidy", { when: closing });
  const runningOn = (action, given, types = ["opened", "synchronize", "closed"]) =>
    playWorkflow(workflowOf([...given, green], { on: [pullRequest({ types })] }), on(action)).running;

  test.each([[closing.not()], [github.event.pull_request.state.is("open")]])(
    "relays the verdict of the tests that it skips, and runs its own lanes (%#)",
    (when) => {
      const given = [simpleLane("unit", { when }), tidy];
      expect(runningOn("closed", given)).toEqual(["tidy", "all-green-relay", "all-green"]);
      expect(runningOn("synchronize", given)).not.toContain("all-green-relay");
    },
  );

  test("relays nothing if it skips no test", () => {
    expect(runningOn("closed", [simpleLane("unit"), tidy])).toEqual(["unit", "tidy", "all-green"]);
    const merged = simpleLane("deploy", { when: github.event.pull_request.merged.not() });
    expect(runningOn("closed", [merged], ["closed"])).toEqual(["deploy", "all-green"]);
  });
});

test("without an all-green lane, closing skips a lane under its own name only if reopening runs it again", () => {
  const nameWith = (types) =>
    workflowOf([simpleLane("unit")], { on: [pullRequest({ types })], concurrency: supersede() }).jobs.unit.name;
  expect(nameWith(["opened", "synchronize"])).toMatch(/'closed'.*not run/);
  expect(nameWith(undefined)).toBeUndefined();
});
