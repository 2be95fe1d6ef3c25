import { buildkite, group, pipeline, pullRequest, push, runner } from "lanewright";
import { plan, render, renderFiles } from "lanewright/testing";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { runBuild } from "../support/buildkite-build";
import { projectWith } from "../support/project";
import { specOf } from "../support/specs";

const gpu = runner.queue("gpu_4", { vendor: "nvidia", gpus: 4 });
const step = (label, options) => buildkite.command({ label, command: "pytest", runsOn: gpu, ...options });
const ci = (lanes, options) =>
  pipeline("ci", { targets: ["buildkite"], on: [push(), pullRequest()], lanes, ...options });

test("a fork gets none of a queue's GPUs, and one step fails for those that are held alike", () => {
  const held = ci([step("a"), step("b", { timeout_in_minutes: 10 }), buildkite.wait(), step("c")], { forks: "fail" });
  expect(plan(held, { event: "pull_request" })).toMatchObject({ running: ["a", "b", "c"], gpuMinutes: 4 * 130 });
  const { running, skipped, gpuMinutes } = plan(held, { event: "pull_request", fork: true });
  expect([running, skipped, gpuMinutes]).toEqual([["fork-approval"], ["a", "b", "c", "fork-approval-2"], 0]);
});

test("a runner that nobody has described gives only its agents", () => {
  const { steps } = parse(
    render(ci([step("a", { runsOn: runner.queue("any", { agents: { os: "linux" } }) })], { on: [] })),
  );
  expect(steps).toEqual([{ label: "a", command: "pytest", agents: { queue: "any", os: "linux" } }]);
});

test("with a policy for forks, a step whose machine is not known is kept from them too", () => {
  const lanes = [
    step("unknown", { runsOn: undefined }),
    step("open", { runsOn: undefined, forks: "allow" }),
    step("hosted", { runsOn: runner.queue("hosted", { selfHosted: false }) }),
  ];
  const running = (options) => plan(ci(lanes, options), { event: "pull_request", fork: true }).running;
  expect(running({ forks: "fail" })).toEqual(["fork-approval", "open", "hosted"]);
  expect(running({})).toEqual(["unknown", "open", "hosted"]);
});

test("paths filter a pull request, with selection and without", () => {
  const lanes = [step("a", { paths: ["a/**"] }), step("b")];
  for (const options of [{}, { selection: { unselected: "omit" } }]) {
    const running = (file) => plan(ci(lanes, options), { event: "pull_request", changed: [file] }).running;
    expect([running("a/x.py"), running("x.py")]).toEqual([["a", "b"], ["b"]]);
  }
});

test("an optional step waits for a click", () => {
  const lanes = [step("a", { optional: true })];
  expect(specOf(renderFiles(ci(lanes, { selection: {} })), "ci/select-lanes").rules).toEqual({
    "command-a": { optional: true },
  });
  expect(() => render(ci(lanes))).toThrow("is optional, so its pipeline needs selection");
});

test.each([
  [{ if: "build.branch == 'main'" }, {}, "a condition that is text"],
  [{ paths: ["a/**"] }, { imported: true, on: [] }, "lanewright safeguard"],
])("%j is refused", (options, settings, message) => {
  expect(() => render(ci([step("a", options)], settings))).toThrow(message);
});

test("a fork fails though a path filter skips the first step, and plan names no step that is not written", () => {
  const image = step("image", { key: "image", if_changed: "docker/**" });
  const held = ci([image, step("tests", { needs: [image] })], { forks: "fail", on: [] });
  const { lanes, running } = plan(held, { event: "pull_request", fork: true, changed: ["src/a.py"] });
  expect(lanes.map(({ id }) => id)).toEqual(["image", "image-approval", "tests"]);
  expect(running).toEqual(["image-approval"]);
});

test("a step that depends on one that is kept from a fork does not run for that fork", async () => {
  const image = step("image", { key: "image", command: "true", gpuCheck: false });
  const tests = step("tests", { key: "tests", command: "true", gpuCheck: false, needs: [image] });
  const publish = buildkite.command({ key: "publish", command: "true", forks: "allow", depends_on: "tests" });
  const held = ci([image, tests, publish], { forks: "fail", on: [] });
  expect(plan(held, { event: "pull_request", fork: true }).running).toEqual(["image-approval"]);
  const root = projectWith(held);
  const ranFor = async (fork) => (await runBuild(root, ".buildkite/ci.yml", { pullRequest: { fork } })).ran;
  expect([await ranFor(false), await ranFor(true)]).toEqual([["image", "tests", "publish"], ["image-approval"]]);
});

test("a fork fails at once for a step that passes the block step above it", () => {
  const lanes = [buildkite.block("Long tests?"), step("short", { key: "short", depends_on: [] })];
  expect(plan(ci(lanes, { forks: "fail", on: [] }), { event: "pull_request", fork: true }).running).toContain(
    "short-approval",
  );
});

test("a pod costs the GPUs of all its containers", () => {
  const asking = (count) => ({
    resources: { requests: { "nvidia.com/gpu": count }, limits: { "nvidia.com/gpu": count } },
  });
  const plugins = [{ kubernetes: { podSpec: { containers: [asking(1), asking(2)] } } }];
  const pod = step("pod", { plugins, gpuCheck: false, timeout_in_minutes: 10 });
  expect(plan(ci([pod]), { event: "push" }).gpuMinutes).toBe(30);
});

test("depends_on waits for each step that a path filter makes of the one that it names", () => {
  const build = step("build", { key: "build", paths: ["src/**"] });
  const waiting = [
    step("a", { depends_on: "build" }),
    step("b", { depends_on: [{ step: "build", allow_failure: true }] }),
  ];
  const { steps } = parse(render(ci([build, ...waiting])));
  const keys = steps.filter(({ label }) => label === "build").map(({ key }) => key);
  expect(keys).toHaveLength(2);
  expect(steps.filter(({ label }) => ["a", "b"].includes(label)).map((one) => one.depends_on)).toEqual([
    keys,
    keys.map((key) => ({ step: key, allow_failure: true })),
  ]);
});

test.each(["id", "identifier"])("a step's %s is its key", (alias) => {
  const lanes = [step("image", { [alias]: "built" }), step("tests", { depends_on: "built" })];
  const [image] = parse(render(ci(lanes, { on: [] }))).steps;
  expect([image.key, image[alias]]).toEqual(["built", undefined]);
  const asImported = ci(lanes, { on: [], imported: true });
  expect(plan(asImported, { event: "push", results: { built: "failure" } }).skipped).toEqual(["tests"]);
});

test("a step may depend on one of another upload, once the pipeline lists its key", () => {
  const lanes = [step("tests", { depends_on: "image" })];
  expect(() => render(ci(lanes))).toThrow("list the key in the pipeline's externalKeys");
  expect(parse(render(ci(lanes, { externalKeys: ["image"] }))).steps[0].depends_on).toBe("image");
  expect(() => render(ci(lanes, { externalKeys: ["image"], selection: {} }))).toThrow(
    "selection has to see every step",
  );
});

test("a file of Buildkite's own steps gains no key that a second upload could repeat", () => {
  const build = step("build", { key: "build" });
  const lanes = [group("Lint", [step("lint")]), buildkite.wait(), build, step("tests", { needs: [build] })];
  const keys = render(ci(lanes, { forks: "fail", on: [] })).match(/(?<=key: ).*/g);
  expect(keys).toEqual(["build", "build-approval"]);
});

test("a step that depends on one that synth cannot see is kept from forks", () => {
  const after = (key) => buildkite.trigger("deploy", { depends_on: key });
  const lanes = [after("tests"), after(buildkite.interpolated`\${CHIP}-tests`), buildkite.trigger("docs")];
  const { steps } = parse(render(ci(lanes, { forks: "fail", on: [], externalKeys: ["tests"] })));
  const guard = "build.pull_request.repository.fork != true";
  expect(steps.filter(({ trigger }) => trigger).map((one) => one.if)).toEqual([guard, guard, undefined]);
  expect(steps[1].command).toContain("1 step did not run");
});

describe("work that comes after a step that is kept from a fork", () => {
  const hosted = runner.queue("hosted", { selfHosted: false });
  const tests = step("tests", { key: "tests" });
  const deploy = (options) => step("deploy", { key: "deploy", runsOn: hosted, ...options });
  const all = group("All", [tests], { key: "all" });
  const report = step("report", { runsOn: hosted, depends_on: "tests" });

  test.each([
    ["its group", [all, deploy({ needs: [all] })]],
    ["a block step that needs it", [tests, buildkite.block("Ship?", { key: "ask", needs: [tests] }), deploy()]],
    ["a wait step in another group", [tests, group("Ship", [report, buildkite.wait(), deploy()], { depends_on: [] })]],
  ])("by way of %s runs, but not for a fork", (_, lanes) => {
    const results = lanes.some(({ id }) => id === "ask") ? { ask: "success" } : {};
    const statusFor = (fork) =>
      plan(ci(lanes, { forks: "fail", on: [] }), { event: "pull_request", fork, results }).lanes.find(
        ({ id }) => id === "deploy",
      ).status;
    expect([statusFor(false), statusFor(true)]).toEqual(["runs", "skipped"]);
  });

  test("does run for a fork where that step would not have", () => {
    const nightly = step("nightly", { when: buildkite.build.source.is("schedule") });
    const { running } = plan(ci([nightly, buildkite.wait(), deploy()], { forks: "fail", on: [] }), {
      event: "pull_request",
      fork: true,
    });
    expect(running).toEqual(["deploy"]);
  });
});
