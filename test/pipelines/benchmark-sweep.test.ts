import { join } from "node:path";
import { execaSync } from "execa";
import {
  benchmarkSweep,
  byPriority,
  dispatched,
  firstOnline,
  secrets,
  lane,
  pipeline,
  priorityPolicy,
  push,
  runner,
  sh,
  vars,
} from "lanewright";
import { render, renderFiles } from "lanewright/testing";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import example from "../../examples/benchmark-sweep";
import { runBuild } from "../support/buildkite-build";
import { lanewright, scratch, writeFiles } from "../support/cli";
import { gpuStandIn } from "../support/gpu-stand-ins";
import { projectWith } from "../support/project";
import { CELLS, exampleFiles, smallSweep } from "./sweep-project";

const FILE = ".buildkite/benchmark-sweep.yml";
const POLICY = ".lanewright/benchmark-sweep/plan-policy.yaml";
const build = (root, facts) => runBuild(root, FILE, facts, { env: gpuStandIn("nvidia").env });
const cellsOf = ({ jobs }) => Object.entries(jobs).flatMap(([key, job]) => (/^benchmark-\d+$/.test(key) ? [job] : []));

describe("on Buildkite", () => {
  test("each job gets its score as its priority, and the last lane has every result", async () => {
    const run = await build(projectWith(example, exampleFiles()));
    expect(run.failed).toEqual([]);
    expect(cellsOf(run).map(({ step, queue }) => [step.env.MATRIX_MODEL, step.priority, queue])).toEqual([
      ["fast $(id)", 6050, "h200"],
      ["middle", 5650, "h200"],
      ["slow", 4950, "h200"],
    ]);
    expect(run.jobs["gather-run"].log.match(/result of .*/g).sort()).toEqual(
      CELLS.map(({ model }) => `result of ${model}`).sort(),
    );
    expect(run.annotations).toContain("Results from 3 of 3 jobs");
  });

  test("a failed job leaves the others' results gathered, and the last lane red", async () => {
    const run = await build(projectWith(example, exampleFiles([CELLS[0], { ...CELLS[0], model: "broken" }])));
    expect(run.failed).toEqual(["benchmark-1", "gather-run"]);
    expect(run.jobs["gather-run"].log).toContain("result of slow");
  });

  test("an empty matrix runs no job and passes", async () => {
    const run = await build(projectWith(example, exampleFiles([])));
    expect([run.failed, cellsOf(run), run.jobs["gather-run"]]).toEqual([[], [], undefined]);
  });

  test("a pull request is scored by its base branch", async () => {
    const root = projectWith(example, exampleFiles([CELLS[0]]));
    const origin = scratch();
    execaSync("git", ["clone", "--quiet", "--bare", root, origin]);
    execaSync("git", ["remote", "set-url", "origin", origin], { cwd: root });
    writeFiles(root, { [POLICY]: "version: 1\nbase-score: 99" });
    const run = await build(root, {
      pullRequest: { labels: ["benchmark", "release-blocker"] },
      changed: ["benchmarks/x"],
    });
    expect(cellsOf(run).map(({ step }) => step.priority)).toEqual([3950]);
  });
});

test("the command line explains a typed policy's file", async () => {
  const cwd = projectWith(example, exampleFiles());
  const { stdout } = await lanewright(
    ["priority", "--policy", POLICY, "--input", "benchmarks/cells.json", "--explain"],
    { cwd },
  );
  expect(stdout).toMatch(/- 0.5 +concurrency is at least 256 \(line 9\)\n {2}= 1.950/);
});

test("jobs ask for labels of their own only when dispatching is on, and only on GitHub", () => {
  const runsOn = (options) =>
    parse(render(benchmarkSweep({ ...smallSweep, ...options }), "github")).jobs.benchmark["runs-on"];
  expect(runsOn({})).toEqual(["self-hosted", "h200"]);
  expect(runsOn({ dispatch: true }).slice(2)).toEqual([
    "ci-job-${{ matrix.priority }}-${{ matrix.queue-token }}",
    "ci-attempt-${{ github.run_attempt }}",
    "ci-skip-queue-pr-${{ matrix.skip-queue-pr || 0 }}",
  ]);
  const inGroup = (group) => runner.gpu("h200", { vendor: "nvidia", gpus: 1, group });
  expect(runsOn({ dispatch: true, runsOn: inGroup("Big GPUs") }).labels.at(-1)).toBe("ci-needs-group-big-gpus");
  expect(runsOn({ dispatch: true, runsOn: ({ matrix }) => inGroup(matrix.model) }).labels.at(-1)).toBe(
    "ci-needs-group-${{ matrix.model }}",
  );
  expect(
    JSON.stringify(renderFiles(benchmarkSweep({ ...smallSweep, dispatch: true, targets: ["buildkite"] }))),
  ).not.toContain("ci-job");
});

test.each([
  [
    { dispatch: true, runsOn: runner.scaleSet("arc", { vendor: "nvidia", gpus: 1 }) },
    "cannot be dispatched to a scale set",
  ],
  [{ dispatch: true, runsOn: runner.hosted("big") }, "has no self-hosted runner"],
  [{ fields: { priority: String } }, "a name that the scorer does not set"],
  [{ policy: "ci/none.yaml" }, "Cannot read the policy ci/none.yaml: there is no such file"],
  [{ policy: "../p.yaml" }, "must be inside the repository"],
  [
    { policy: priorityPolicy({ rules: [{ field: "modle", is: "a", add: 1 }] }) },
    /benchmark-sweep.test.ts:\d+.*Did you mean "model"/,
  ],
  [{ policy: priorityPolicy({ events: { psuh: 1 } }) }, 'Did you mean "push"'],
  [{ policy: priorityPolicy({ base: NaN }) }, "priorityPolicy(): base must be a number"],
  [{ policy: priorityPolicy({ rules: [{ field: "model", atleast: 1, add: 1 }] }) }, 'Did you mean "atLeast"'],
  [{ policy: priorityPolicy({ rules: [{ field: "model", add: 1 }] }) }, "rules[0] needs a test"],
])("synth refuses a mistake (%#)", (options, message) => {
  expect(() => renderFiles(benchmarkSweep({ ...smallSweep, ...options }))).toThrow(message);
});

test("a lane without scores cannot be dispatched", () => {
  const withMatrix = (matrix) =>
    pipeline("p", {
      on: [push()],
      lanes: [lane("a", { runsOn: dispatched(smallSweep.runsOn), matrix, steps: [sh`true`] })],
    });
  expect(() => renderFiles(withMatrix({ a: [1] }))).toThrow("has no scores to be dispatched by");
  expect(render(withMatrix(byPriority(vars("CELLS"), {})), "github")).toContain("ci-job-");
});

test("synth refuses a policy file at its line, also when only that file has changed", async () => {
  const config = `import { benchmarkSweep, defineConfig, runner, sh } from "lanewright";
export default defineConfig({ pipelines: [benchmarkSweep({
  matrix: sh\`echo []\`, fields: {}, policy: "./ci/policy.yaml", runsOn: runner.selfHosted("a"), steps: [sh\`true\`],
})] });`;
  const cwd = scratch({ "lanewright.config.ts": config, "ci/policy.yaml": "\uFEFFversion: 1\r\nbase-score: 1\r\n" });
  expect(await lanewright(["synth"], { cwd })).toMatchObject({ exitCode: 0 });
  writeFiles(join(cwd, "ci"), { "policy.yaml": "version: 1\nbase-score: 1\nadjustment: {}\n" });
  expect((await lanewright(["synth"], { cwd })).stderr).toMatch(/ci\/policy.yaml:3:1: error: adjustment is not known/);
});

test("a policy file's misspelt field or event is a warning at its line", async () => {
  const config = `import { benchmarkSweep, defineConfig, runner, sh } from "lanewright";
export default defineConfig({ pipelines: [benchmarkSweep({
  matrix: sh\`echo []\`, fields: { model: String }, policy: "policy.yaml", runsOn: runner.selfHosted("a"), steps: [sh\`true\`],
})] });`;
  const policy = "version: 1\nbase-score: 1\nadjustments: {event: {psuh: 1}}\nrules: [{field: modle, is: a, add: 1}]\n";
  const { stderr } = await lanewright(["synth"], {
    cwd: scratch({ "lanewright.config.ts": config, "policy.yaml": policy }),
  });
  expect(stderr).toMatch(/policy.yaml:3:1: warning: .*Did you mean "push"/);
  expect(stderr).toMatch(/policy.yaml:4:1: warning: .*Did you mean "model"/);
});

test("a sweep with dispatching, live fallback and a label renders on both targets", () => {
  const runsOn = firstOnline([smallSweep.runsOn, runner.gpu("h100", { vendor: "nvidia", gpus: 1 })], {
    token: secrets("RUNNERS_TOKEN"),
  });
  const sweep = benchmarkSweep({ ...smallSweep, runsOn, dispatch: true, label: "benchmark" });
  expect(render(sweep, "github")).toMatchSnapshot("GitHub");
  expect(render(sweep, "buildkite")).toMatchSnapshot("Buildkite");
});

test.each(["github", "buildkite"])("the example renders for %s", (target) => {
  expect(render(example, target)).toMatchSnapshot();
});
