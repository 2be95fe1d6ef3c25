import { allGreen, lane, pullRequest, push, runner, sh, supersede } from "lanewright";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { cleanEnv, lanewright, writeFiles } from "../support/cli";
import { job, named, repository } from "./repository";
import { plan, render } from "lanewright/testing";

const RETRY = ".github/workflows/lanewright-retry.yml";
const gpu = runner.gpu("h100", { vendor: "nvidia", gpus: 8 });
const guarded = (name, retry = { lostRunner: true }) =>
  named(name, [lane("test", { runsOn: gpu, retry, steps: [sh`pytest`] }), allGreen(`${name}-green`)], {
    on: [push({ branches: ["main"] }), pullRequest({ paths: [`${name}/**`] })],
    concurrency: supersede(),
    cost: true,
    targets: ["github"],
  });

test("fifteen pipelines with path filters, cost, retry and a GPU lane make at most 45 files", () => {
  const repo = repository();
  const names = Array.from({ length: 15 }, (_, place) => `suite-${place + 10}`);
  repo.synth(names.map((name) => guarded(name, { lostRunner: true, exitCodes: [3] })));
  const files = repo.git("ls-files", "--others").trim().split("\n");
  expect(files.filter((path) => !path.startsWith("node_modules/")).length).toBeLessThanOrEqual(45);
  const { on, jobs } = parse(repo.read(RETRY));
  expect([on.workflow_run.workflows, Object.keys(jobs)]).toEqual([names, ["rerun"]]);

  const collapsed = files.filter((path) => repo.git("check-attr", "linguist-generated", path).includes(": true"));
  expect(collapsed).toEqual(files.filter((path) => path.endsWith("/index.mjs")));
  expect(collapsed.length).toBeGreaterThan(0);
});

test("the all-green job does the work of the other small jobs, and is skipped when no relevant file has changed", () => {
  const ci = guarded("a");
  const { jobs } = parse(render(ci));
  expect(Object.keys(jobs)).toEqual(["changes", "test", "a-green"]);
  const steps = jobs["a-green"].steps;
  const afterVerdict = steps.slice(steps.findIndex(({ name }) => name === "Check every lane") + 1);
  expect(afterVerdict.at(-1).with.command).toBe("cost");
  expect(afterVerdict.filter((step) => !step["continue-on-error"])).toEqual([]);
  expect(steps.find(({ name }) => name === "Fail for want of approval").if).toContain("head.repo.full_name !=");
  const running = (changed, results) => plan(ci, { event: "pull_request", changed, results }).running;
  expect([running(["docs/a.md"]), running(["a/a.py"])]).toEqual([[], ["test", "a-green"]]);
});

test.each(["kernels", "relevant"])("the paths of the lane %s never skip the all-green job", (id) => {
  const filtered = lane(id, { runsOn: gpu, paths: ["csrc/**"], steps: [sh`pytest`] });
  const ci = named("a", [filtered, job("lint"), allGreen()], { on: [pullRequest()], targets: ["github"] });
  expect(parse(render(ci)).jobs["all-green"].if).toBe("always()");
});

test("the retry workflow follows the pipelines, also those that are not rendered again", () => {
  const repo = repository();
  repo.synth([guarded("a"), guarded("b")]);
  repo.synth([guarded("a"), guarded("c", { lostRunner: true, attempts: 3 })]);
  const { on, jobs } = parse(repo.read(RETRY));
  expect([on.workflow_run.workflows, jobs.rerun.if]).toEqual([["a", "c"], expect.stringContaining("run_attempt < 3")]);
  repo.synth([named("a", [job("test")])]);
  expect([RETRY, ".lanewright/runtime"].map(repo.has)).toEqual([false, false]);
});

test("pipelines whose small jobs run on other runners get a retry job there", () => {
  const repo = repository();
  const test = lane("test", { runsOn: gpu, retry: { lostRunner: true }, steps: [sh`pytest`] });
  repo.synth([
    guarded("a"),
    named("b", [test, allGreen("green", { runsOn: runner.selfHosted("small") })], { on: [push()] }),
  ]);
  const { rerun, "rerun-2": own } = parse(repo.read(RETRY)).jobs;
  expect([rerun["runs-on"], own["runs-on"]]).toEqual(["ubuntu-24.04", ["self-hosted", "small"]]);
  expect(rerun.if).toContain(`!contains(fromJSON('[".github/workflows/b.yml"]'), github.event.workflow_run.path)`);
});

test("a bundle that is not the package's own is out of date, whatever its digest says", () => {
  const repo = repository();
  repo.synth([guarded("a")]);
  const path = ".lanewright/runtime/gpu/index.mjs";
  writeFiles(repo.path, { [path]: `${repo.read(path).replace(/ Digest: \w+/, "")}console.log(process.env);\n` });
  expect(repo.outdated([guarded("a")])).toEqual([expect.stringContaining(path)]);
});

test.each([
  ["a/changes", 0, ""],
  ["a/changes.json", 0, ""],
  ["a/specs.json", 0, ""],
  ["a/change", 2, 'has no spec "change". It has: changes, cost.github, rerun, verdict'],
])("--spec .lanewright/%s exits with %i", async (reference, exitCode, message) => {
  const repo = repository();
  repo.synth([guarded("a")]);
  const run = await lanewright(["changes", "--spec", `.lanewright/${reference}`], { cwd: repo.path });
  expect(run).toMatchObject({ exitCode, stderr: expect.stringContaining(message) });
});

test("the action starts the command that its step names", async () => {
  const repo = repository();
  repo.synth([guarded("a")]);
  const env = { ...cleanEnv, INPUT_COMMAND: "cost", INPUT_ARGS: "--help" };
  const { stdout } = await execa("node", [".lanewright/runtime/action/main.mjs"], { cwd: repo.path, env });
  expect(stdout).toContain("Usage: lanewright cost");
});
