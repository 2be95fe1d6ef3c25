import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createHost } from "../../../src/runtime/host/host";
import { choose } from "../../../src/runtime/select/choose";
import { run } from "../../../src/runtime/select/command";
import { toGraph } from "../../../src/runtime/select/graph";
import { selectSpec } from "../../../src/runtime/select/spec";
import { toUploads } from "../../../src/runtime/select/uploads";
import { scratch } from "../../support/cli";
import { fakeBuildkiteAgent } from "../../support/fakes/buildkite-agent";
import { cloneWithOrigin } from "../../support/git";

const step = (key, rest) => ({ key, command: `echo ${key}`, ...rest });
const SPEC = {
  version: 1,
  runAllPaths: ["setup.py"],
  ignorePaths: ["**.md"],
  runAllLabels: ["run-all"],
  rules: {
    image: { paths: [["Dockerfile"]] },
    unit: { paths: [["src/**"]] },
    kernels: { paths: [["csrc/**"]] },
    soak: { optional: true },
  },
  pipeline: {
    env: { A: "$$HOME" },
    steps: [
      step("lint"),
      step("image"),
      step("unit", { depends_on: "image", parallelism: 4 }),
      step("kernels", { depends_on: ["image"] }),
      step("soak", { depends_on: ["kernels"] }),
    ],
  },
};
const leavesOf = (uploads) => uploads.flatMap(({ steps }) => steps.flatMap((each) => each.steps ?? each));

/** The uploaded steps, and each one's dependencies by key. */
function select(request, changes = {}) {
  const spec = selectSpec.parse({ ...SPEC, ...changes });
  const graph = toGraph(spec.pipeline.steps);
  const { files, ...rest } = request;
  const choice = choose(spec, graph, { scope: "changed", changes: files && { known: true, files }, ...rest });
  const uploads = toUploads(spec, graph, choice, spec.unselected === "block" && !request.only);
  const edges = Object.fromEntries(leavesOf(uploads).map(({ key, depends_on }) => [key, depends_on]));
  return { running: [...choice.running].sort().join(" "), uploads, edges };
}

test.each([
  [{ files: ["src/a.py"] }, "image lint unit"],
  [{ files: ["other.py", "README.md"] }, "lint"],
  [{ files: ["README.md"] }, ""],
  [{ files: ["src/prompt.md"] }, "image unit"],
  [{ files: [] }, "lint"],
  [{ files: ["setup.py"] }, "image kernels lint unit"],
  [{ changes: { known: false, reason: "shallow" } }, "image kernels lint unit"],
  [{ scope: "all" }, "image kernels lint unit"],
  [{ scope: "nightly" }, "image kernels lint soak unit"],
  [{ files: [], only: ["soak"] }, "image kernels soak"],
])("%j runs: %s", (request, running) => expect(select(request).running).toBe(running));

test("the other lanes wait behind block steps that hold nothing else, or are left out", () => {
  expect(select({ files: ["src/a.py"] }).edges).toEqual({
    lint: [],
    image: [],
    unit: ["image"],
    "block-kernels": [],
    kernels: ["image", "block-kernels"],
    "block-soak": [],
    soak: ["kernels", "block-soak"],
  });
  expect(Object.keys(select({ files: ["src/a.py"] }, { unselected: "omit" }).edges)).toEqual(["lint", "image", "unit"]);
});

describe("wait steps and groups", () => {
  const steps = [
    { group: "Build", key: "build", steps: [step("image"), step("soak")] },
    { wait: null, continue_on_failure: true },
    step("report"),
    { block: "Ship?", key: "ask" },
    { group: "Ship", steps: [step("push"), "wait", step("announce")] },
  ];
  const pipeline = { steps };

  test("keep their order without waiting for a held lane", () => {
    const { edges } = select({ scope: "all" }, { pipeline });
    expect(edges.report).toEqual([{ step: "image", allow_failure: true }]);
    expect(edges.ask).toEqual(["image", "report"]);
    expect(edges.announce).toEqual(expect.arrayContaining(["ask", "push"]));
  });

  test("a partial build keeps a person's gate, and fails without waiting for it", () => {
    const { edges } = select({ scope: "all", only: ["push"] }, { pipeline });
    expect(edges.push).toContain("ask");
    expect(edges["partial-build"].sort()).toEqual(["image", "report"]);
  });
});

test("asking for all that a whole build would run is not partial", () => {
  expect(Object.keys(select({ files: ["src/a.py"], only: ["lint", "unit"] }).edges)).toEqual(["lint", "image", "unit"]);
});

test("any selection uploads each key once, after what it depends on, within the limit on jobs", () => {
  const lane = fc.record({
    needs: fc.array(fc.nat(), { maxLength: 2 }),
    shards: fc.integer({ min: 1, max: 200 }),
    optional: fc.boolean(),
  });
  const property = fc.property(fc.array(lane, { minLength: 1, maxLength: 25 }), fc.boolean(), (lanes, partial) => {
    const steps = lanes.map(({ needs, shards }, index) =>
      step(`s${index}`, { parallelism: shards, depends_on: index > 0 ? needs.map((need) => `s${need % index}`) : [] }),
    );
    const rules = Object.fromEntries(lanes.map(({ optional }, index) => [`s${index}`, { optional }]));
    const pipeline = { steps: [{ group: "All", key: "all", steps: steps.toReversed() }] };
    const { uploads, edges } = select(
      { scope: "all", only: partial ? [steps.at(-1).key] : undefined },
      { rules, pipeline },
    );
    const seen = [];
    for (const { key, depends_on } of leavesOf(uploads)) {
      expect(seen).not.toContain(key);
      expect(seen).toEqual(expect.arrayContaining(depends_on));
      seen.push(key);
    }
    for (const upload of uploads) {
      expect(leavesOf([upload]).reduce((jobs, { parallelism = 1 }) => jobs + parallelism, 0)).toBeLessThanOrEqual(500);
    }
    expect(uploads.flatMap((upload) => upload.steps).filter(({ key }) => key === "all")).toHaveLength(1);
    const isLeftOut = lanes.some(({ optional }, index) => !optional && !edges[`s${index}`]);
    expect("partial-build" in edges).toBe(isLeftOut);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

describe("the command", () => {
  async function runSelect(env, cwd) {
    const agent = fakeBuildkiteAgent();
    const path = join(scratch({ "spec.json": JSON.stringify(SPEC) }), "spec.json");
    await run(["--spec", path], createHost({ env: { ...agent.env, ...env }, write: () => {} }), cwd);
    return { upload: JSON.parse(agent.uploads()[0]), annotation: agent.annotations()[0] };
  }

  test("uploads from git's changes, and shows why as text", async () => {
    const { clone } = cloneWithOrigin({ a: "1" });
    clone.commit({ "src/<b>|$X.py": "1" });
    const { upload, annotation } = await runSelect(
      { BUILDKITE_PULL_REQUEST: "4", BUILDKITE_PULL_REQUEST_BASE_BRANCH: "main" },
      clone.path,
    );
    expect(upload).toMatchObject({
      env: { A: "$$HOME" },
      steps: expect.arrayContaining([step("unit", { depends_on: ["image"], parallelism: 4 })]),
    });
    expect(annotation).toContain("| unit | yes | src/\\<b\\>\\|\\$X.py changed |");
    expect(annotation).toContain("| image | yes | unit needs it |");
  });

  test.each([
    [{ RUN_ALL: " True ", BUILDKITE_PULL_REQUEST: "4" }, 1],
    [{ BUILDKITE_SOURCE: "schedule" }, 1],
    [{ BUILDKITE_PULL_REQUEST: "4", BUILDKITE_PULL_REQUEST_LABELS: "bug,Run-All" }, 1],
    [{ NIGHTLY: "1" }, 0],
  ])("%j leaves %i blocked", async (env, blocked) => {
    const { upload, annotation } = await runSelect(env);
    expect(upload.steps.filter(({ block }) => block)).toHaveLength(blocked);
    expect(annotation).not.toContain("unknown");
  });

  test.each([
    [{ RUN_ALL: "all" }, "RUN_ALL must be 1 or 0"],
    [{ LANEWRIGHT_ONLY_STEPS: "[]" }, "a JSON list of step keys"],
    [{ LANEWRIGHT_ONLY_STEPS: "unit,lint" }, "a JSON list of step keys"],
    [{ LANEWRIGHT_ONLY_STEPS: '["unti"]' }, 'Did you mean "unit"?'],
    [{ FAKE_AGENT_FAILS: "pipeline" }, "pipeline upload failed"],
  ])("%j fails", (env, message) => expect(runSelect(env)).rejects.toThrow(message));
});
