import {
  allGreen,
  always,
  artifact,
  callPipeline,
  capture,
  checkout,
  docker,
  event,
  github,
  group,
  logsOnFailure,
  pipeline,
  pr,
  pullRequest,
  reusable,
  runner,
  sh,
  success,
  supersede,
  trainingStack,
  vars,
} from "lanewright";
import { plan, render } from "lanewright/testing";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { runBuild } from "../support/buildkite-build";
import { evaluateCondition, playWorkflow } from "../support/github-expressions";
import { hosted, pipelineOf, simpleLane, workflowOf } from "../support/one-lane";
import { projectWith } from "../support/project";

const fleet = runner.selfHosted("fleet", { caches: { HF_HOME: "/mnt/hf" } });
const pullFrom = (owner) => ({
  github: {
    event_name: "pull_request",
    repository: "acme/models",
    event: { action: "opened", pull_request: { labels: [], head: { repo: { full_name: `${owner}/models` } } } },
  },
});

test("a skipped lane above the all-green lane does not skip those below it", () => {
  const green = allGreen();
  const release = simpleLane("release", { needs: [green] });
  const { jobs } = workflowOf([
    simpleLane("gpu", { when: pr.hasLabel("gpu") }),
    green,
    release,
    simpleLane("announce", { needs: [release] }),
  ]);
  // GitHub's success() is false after a skip anywhere up the chain.
  const runs = (id, need, result, cancelled = false) =>
    evaluateCondition(
      jobs[id].if,
      { ...pullFrom("acme"), needs: { [need]: { result } } },
      { success: false, cancelled },
    );
  expect([runs("release", "all-green", "success"), runs("announce", "release", "success")]).toEqual([true, true]);
  expect([runs("release", "all-green", "failure"), runs("announce", "release", "skipped")]).toEqual([false, false]);
  expect(runs("release", "all-green", "success", true)).toBe(false);
});

test("a lane that sits drafts out runs once the pull request is marked ready", () => {
  const lanes = [simpleLane("gpu", { when: pr.isDraft.not() }), allGreen()];
  expect(workflowOf(lanes).on.pull_request.types).toEqual(["opened", "synchronize", "reopened", "ready_for_review"]);
  expect(render(pipelineOf(lanes), "buildkite")).toContain("# - Build when pull request becomes ready for review.");
});

test.each([fleet, fleet.orElse(hosted, { when: vars("OFF") })])(
  "a fork gets no self-hosted runner through the all-green lane or the lane that looks at paths",
  (runsOn) => {
    const workflow = workflowOf([simpleLane("unit", { paths: ["src/**"] }), allGreen("green", { runsOn })]);
    const runnersFor = (owner) =>
      ["changes", "green"].flatMap((id) => playWorkflow(workflow, pullFrom(owner)).jobs[id].runsOn.at(-1));
    expect([runnersFor("acme"), runnersFor("outsider")]).toEqual([
      ["fleet", "fleet"],
      ["ubuntu-24.04", "ubuntu-24.04"],
    ]);
  },
);

describe("a called pipeline", () => {
  const gpu = simpleLane("gpu", { runsOn: fleet, forks: { label: "approved" } });
  const callee = pipeline("gpu-tests", { on: [reusable()], lanes: [gpu], cost: true });
  const caller = pipeline("ci", { on: [pullRequest()], lanes: [callPipeline("tests", callee), allGreen()] });

  test("fails when its lane is kept from a fork", () => {
    const running = (owner) => playWorkflow(parse(render(callee)), pullFrom(owner)).running;
    expect([running("acme"), running("outsider")]).toEqual([
      ["gpu", "cost"],
      ["gpu-approval", "cost"],
    ]);
  });

  test("has its caller listen for its labels and grant what its added lanes need", () => {
    const { on, jobs } = parse(render(caller));
    expect(on.pull_request.types).toContain("labeled");
    expect(jobs.tests.permissions).toEqual({ actions: "read", contents: "read" });
  });

  test("that also runs by itself neither sits out its caller's label nor cancels its own run", () => {
    const lanes = [simpleLane("unit"), simpleLane("slow", { when: pr.hasLabel("slow") })];
    const both = workflowOf(lanes, { on: [pullRequest(), reusable()], concurrency: supersede() });
    const from = (workflow, action) => {
      const { github: facts } = pullFrom("acme");
      const event = { ...facts.event, action, label: { name: "benchmark" } };
      const workflow_ref = `acme/models/.github/workflows/${workflow}.yml@refs/pull/7/merge`;
      return playWorkflow(both, { github: { ...facts, event, workflow, workflow_ref } });
    };
    expect([from("ci", "labeled").running, from("caller", "labeled").running]).toEqual([[], ["unit"]]);
    expect(from("ci", "synchronize").group).not.toBe(from("caller", "synchronize").group);
  });

  test("must be in the config", () => {
    expect(() => projectWith(caller)).toThrow("calls ./.github/workflows/gpu-tests.yml, which is not written");
    expect(() => projectWith([caller, callee])).not.toThrow();
  });
});

describe("a default folder and shell", () => {
  const inFolder = { github: { defaults: { run: { "working-directory": "pkg" } } } };

  test("hold for the user's scripts and not for ours, which run before any checkout", () => {
    const steps = [checkout(), docker.run("python:3", sh`pytest`).named("Test"), sh`echo ${github.sha}`.named("Say")];
    const defaults = { run: { "working-directory": "pkg", shell: "pwsh" } };
    const { jobs } = workflowOf([simpleLane("unit", { runsOn: fleet, steps }), allGreen()], { github: { defaults } });
    const scripts = jobs.unit.steps.filter(({ run }) => run);
    expect(scripts.filter((step) => step["working-directory"] !== ".").map(({ name }) => name)).toEqual([
      "Test",
      "Say",
    ]);
    expect(scripts.filter(({ shell }) => !shell.startsWith("bash"))).toEqual([]);
    expect(jobs["all-green"].defaults).toEqual({ run: { shell: "bash", "working-directory": "." } });
  });

  test("do not move an artifact on Buildkite", async () => {
    const wheel = artifact("wheel", { folder: "pkg/dist" });
    const lanes = [
      simpleLane("build", { steps: [sh`mkdir dist; touch dist/a.whl`, wheel.upload()] }),
      simpleLane("unit", { steps: [wheel.download(), sh`test -e dist/a.whl`.with({ when: always() })] }),
    ];
    const root = projectWith(pipelineOf(lanes, inFolder), { "pkg/setup.py": "" });
    const { ran, failed, log } = await runBuild(root, ".buildkite/ci.yml");
    expect([ran, failed], log).toEqual([["build", "unit"], []]);
  });
});

test("a fallback runner's stand-in for a cache is made before Docker can make it root's", () => {
  const lane = simpleLane("unit", {
    runsOn: fleet.orElse(hosted, { when: vars("OFF") }),
    steps: [docker.run("python:3", sh`pytest`)],
  });
  expect(render(pipelineOf([lane]), "github")).toMatch(/mkdir -p \/tmp\/lanewright-cache\/HF_HOME\n\s+docker run/);
});

test("docker.run in a lane's container, where it would test an empty workspace, is refused", () => {
  const lane = simpleLane("unit", { container: "docker:cli", steps: [docker.run("python:3", sh`ruff check`)] });
  expect(() => workflowOf([lane])).toThrow("docker.run() would see an empty workspace");
});

test("null options are none, and a builder that was not called is named", () => {
  expect(() =>
    workflowOf([simpleLane("unit", { steps: [checkout(null), docker.run("python:3", sh`ls`, null)] })]),
  ).not.toThrow();
  expect(() => workflowOf([simpleLane("unit"), allGreen])).toThrow(
    "is the function allGreen itself. Call it: allGreen(...).",
  );
});

test("logs are uploaded after a failure and after a timeout, which GitHub counts as a cancel, each under its own name", () => {
  const steps = [sh`make`, logsOnFailure(["build.log"]), sh`make test`, logsOnFailure(["test.log"])];
  const uploads = workflowOf([simpleLane("unit", { steps })]).jobs.unit.steps.filter(({ uses }) => uses);
  const runs = (status) => evaluateCondition(uploads[0].if, {}, { success: false, ...status });
  expect([{ failure: true }, { cancelled: true }, { success: true }].map(runs)).toEqual([true, true, false]);
  expect(uploads.map((step) => step.with.name)).toEqual(["unit-logs", "unit-logs-2"]);
});

test("a condition keeps the same question about two steps", () => {
  const [lint, unit] = ["lint", "unit"].map((name) => sh`make ${name}`.named(name));
  const when = lint.outcome.is("success").and(unit.outcome.is("success"));
  const { steps } = workflowOf([simpleLane("a", { steps: [lint, unit, logsOnFailure(["*.log"]).with({ when })] })]).jobs
    .a;
  expect(steps[2].if).toContain("steps.lint.outcome == 'success' && steps.unit.outcome == 'success'");
});

test("two builds that differ only in whose output they read, and so would share a tag, are refused", () => {
  const versions = ["old", "new"].map((file) => capture("version", sh`cat ${file}`));
  const builds = versions.map(({ outputs }) => docker.build({ context: ".", buildArgs: { TORCH: outputs.version } }));
  expect(() => workflowOf([simpleLane("a", { steps: [versions, builds] })])).toThrow("would share one tag");
  expect(() => workflowOf([simpleLane("a", { steps: [versions, builds[0], builds[0]] })])).not.toThrow();
});

test("a pull request is not on the branch that it targets, even where GitHub gives that as its ref", () => {
  const condition = workflowOf([simpleLane("deploy", { when: event.isOnBranch("main") })]).jobs.deploy.if;
  const runs = (payload) => evaluateCondition(condition, { github: { ref: "refs/heads/main", event: payload } });
  expect([runs({}), runs({ pull_request: { number: 7 } })]).toEqual([true, false]);
});

describe("a lane's token", () => {
  const callerOf = (own, permissions) => {
    const callee = pipeline("tests", { on: [reusable()], lanes: [simpleLane("unit", own)] });
    return workflowOf([callPipeline("tests", callee)], { permissions }).jobs.tests.permissions;
  };

  test.each([
    [{ permissions: { contents: "none" } }, undefined, undefined],
    [{ permissions: "read-all" }, undefined, expect.objectContaining({ contents: "read", packages: "read" })],
    [
      { permissions: { statuses: "write" } },
      "read-all",
      expect.objectContaining({ statuses: "write", issues: "read" }),
    ],
    [{ permissions: { packages: "read" } }, "read-all", undefined],
    [{ paths: ["src/**"] }, undefined, { actions: "read", contents: "read" }],
  ])("covers a called lane with %j, from %j", (own, held, expected) => {
    expect(callerOf(own, held)).toEqual(expected);
  });

  test("lets the changes job find the last push that passed", () => {
    const { changes } = workflowOf([simpleLane("unit", { paths: ["src/**"] })]).jobs;
    expect(changes.permissions).toEqual({ actions: "read", contents: "read" });
  });
});

test.each([".", "./"])("a training stack in %s runs for every change", (directory) => {
  const checks = { Test: sh`pytest` };
  const stack = trainingStack({ directory, cuda: "12.6", cpu: { checks }, gpu: { checks } });
  expect(parse(render(stack, "buildkite")).steps[0].if_changed).toContain("**");
});

test("a Buildkite pipeline with no trigger, which takes every build, keeps a fork off self-hosted agents", async () => {
  const root = projectWith(pipelineOf([simpleLane("unit", { runsOn: fleet })], { on: [], targets: ["buildkite"] }));
  const ranFor = async (fork) =>
    (await runBuild(root, ".buildkite/ci.yml", { pullRequest: { fork } }, { dryRun: true })).ran;
  expect([await ranFor(false), await ranFor(true)]).toEqual([["unit"], []]);
});

test("the all-green lane leaves out the lanes of a group that is among its exceptions", () => {
  const extras = group("Extras", [simpleLane("docs")], { key: "extras" });
  const { jobs } = workflowOf([simpleLane("unit"), extras, allGreen("green", { except: [extras] })]);
  expect([jobs.green.needs].flat()).toEqual(["unit"]);
});

test("a lane of the user's that is named like an approval job stays a job of its own", () => {
  // The two held lanes share the job that fails for a fork, so no second one takes this name.
  const held = ["unit", "models"].map((id) => simpleLane(id, { runsOn: fleet }));
  const { jobs } = workflowOf([...held, simpleLane("models-approval"), allGreen("green")], { on: [pullRequest()] });
  expect(Object.keys(jobs)).toEqual(["unit", "models", "models-approval", "green"]);
  expect(jobs.green.needs).toContain("models-approval");
});

test("the all-green lane cannot leave out a lane whose failure would skip one that counts", () => {
  const build = simpleLane("build");
  const withTests = (options) => [
    build,
    simpleLane("unit", { needs: [build], ...options }),
    allGreen("green", { except: [build] }),
  ];
  expect(() => workflowOf(withTests())).toThrow('"green" leaves out "build", which "unit" needs');
  expect(workflowOf(withTests({ when: always() })).jobs.green.needs).toBe("unit");
});

test("what counts as such a lane goes by groups, soft failures and each check's own exceptions", () => {
  const [build, soft] = [simpleLane("build"), simpleLane("build", { continueOnError: true })];
  const leavingOut = (first, ...rest) => workflowOf([first, ...rest, allGreen("green", { except: [first] })]);
  const unit = simpleLane("unit", { needs: [build] });
  expect(() => leavingOut(build, group("Tests", [simpleLane("unit")], { needs: [build] }))).toThrow("leaves out");
  expect(leavingOut(build, group("Tests", [unit], { when: always() })).jobs.green.needs).toBe("unit");
  for (const when of [success(), always().and(build.result.is("success"))])
    expect(() => leavingOut(build, unit.with({ when }))).toThrow("leaves out");
  expect(leavingOut(soft, unit).jobs.green.needs).toBe("unit");
  expect(() => leavingOut(soft.with({ runsOn: fleet }), unit)).toThrow("leaves out");
  const gpu = simpleLane("gpu", { runsOn: fleet, needs: [build] });
  const { jobs } = workflowOf([
    simpleLane("lint"),
    build,
    gpu,
    allGreen("quick", { except: [build, gpu] }),
    allGreen("full"),
  ]);
  expect([jobs.quick.needs, jobs.full.needs.includes("gpu-approval")]).toEqual(["lint", true]);
});

test.each(["github", "buildkite"])("on %s, a lane that needs a group with a self-hosted lane runs", (target) => {
  const tests = group("Tests", [simpleLane("gpu", { runsOn: fleet, when: always() })], { key: "tests" });
  const lanes = [tests, simpleLane("deploy", { needs: [tests] }), allGreen()];
  expect(plan(pipelineOf(lanes), { event: "push", target }).running).toEqual(["gpu", "deploy", "all-green"]);
});

test("a fork fails for a lane that its group would have run after a skipped one", () => {
  const warm = simpleLane("warm", { runsOn: fleet, forks: "skip" });
  const tests = group("Tests", [simpleLane("gpu", { runsOn: fleet, needs: [warm] })], { when: always() });
  const { running } = plan(pipelineOf([warm, tests, allGreen()]), { event: "pull_request", fork: true });
  expect(running).toContain("gpu-approval");
});

describe("a lane for pull requests that have closed", () => {
  const pull = github.event.pull_request;
  const runsFor = (lanes, types, merged, env) =>
    plan(pipeline("ci", { on: [pullRequest({ types })], forks: "fail", env, lanes }), {
      event: "pull_request",
      action: "closed",
      fork: true,
      payload: { pull_request: { merged } },
    }).running;

  test("runs for a fork's once that is merged, and not before", () => {
    const build = simpleLane("build", { runsOn: fleet });
    const chain = [build, simpleLane("publish", { runsOn: fleet, needs: [build] })];
    expect([runsFor(chain, ["closed"], true), runsFor(chain, ["closed"], false)]).toEqual([
      ["build", "publish"],
      ["build-approval"],
    ]);
    const asking = simpleLane("publish", { runsOn: fleet, when: pull.merged });
    expect(runsFor([asking], ["opened", "closed"], true)).toEqual(["publish"]);
  });

  const { full_name: repository } = pull.head.repo;
  const meta = simpleLane("meta", { outputs: { repository } });
  test.each([
    ["a step", { steps: [checkout({ repository })] }],
    ["its matrix", { matrix: { repository: [repository] } }],
    ["another lane's output", { steps: [checkout({ repository: meta.outputs.repository })] }],
    ["the pipeline's variables", {}, { REF: pull.head.ref }],
  ])("stays held if %s may lead to the fork's branch, which may have newer commits", (_, options, env) => {
    const lanes = [meta, simpleLane("build", { runsOn: fleet, ...options })];
    expect(runsFor(lanes, ["closed"], true, env)).toEqual(["meta", "build-approval"]);
  });
});
