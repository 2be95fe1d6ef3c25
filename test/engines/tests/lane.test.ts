import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { docker, runner as runners, sh } from "lanewright";
import { expect, test, vi } from "vitest";
import { act } from "../../support/act";
import { runBuild } from "../../support/buildkite-build";
import { scratch } from "../../support/cli";
import { dockerStandIn } from "../../support/docker-stand-in";
import { fakeArtifacts } from "../../support/fakes/artifacts";
import { gpuStandIn } from "../../support/gpu-stand-ins";
import { kill as killProcess } from "../../support/runner/network";
import { startRunner } from "../../support/runner/runner";
import { shellSuite, storeStubs, storeStubsForAct } from "../../support/test-lane";

const PYTESTS = {
  "tests/conftest.py": `import os, pytest
@pytest.fixture(autouse=True)
def note(request):
    with open(os.environ["STATE"] + "/runs", "a") as runs:
        runs.write(request.node.name + "\\n")
`,
  "tests/test_a.py": `import pytest
@pytest.mark.parametrize("size", ["it's 1", "2"])
def test_size(size): pass
`,
  "tests/test_b.py": `import os
def test_steady(): pass
def test_mended():
    assert os.path.exists(os.environ["STATE"] + "/mended"), "not mended"
`,
};
const ALL = ["test_mended", "test_size[2]", "test_size[it's 1]", "test_steady"];
const PYTEST = sh`/usr/bin/python3 -m pytest tests`;
const pytestProject = (options) => shellSuite({}, { suite: { pytest: PYTEST }, retries: 0, ...options }, PYTESTS);
const withShards = (needs, { conclusion }) => ({
  ...needs,
  "kernels-shards": { result: conclusion === "succeeded" ? "success" : "failure", outputs: {} },
});
const mend = (state) => execFileSync("touch", [join(state, "mended")]);

test("under act, the default branch's run records what a pull request then plans by", async () => {
  const { root, state, takeRuns } = pytestProject({ shards: { within: "1h", max: 2 } });
  const store = scratch();
  const stubs = storeStubsForAct(root);
  const repository = { default_branch: "main", full_name: "acme/models" };
  const run = (event, payload) =>
    act(root, event, {
      workflow: "ci.yml",
      labels: ["box"],
      stubs,
      env: { STORE: store },
      payload: { repository, ...payload },
    });

  const first = await run("push", { ref: "refs/heads/main" });
  expect([first.jobs.kernels?.result, first.jobs["all-green"]?.result, takeRuns()], first.log).toEqual([
    "failure",
    "failure",
    ALL,
  ]);
  expect(first.log).toContain("kernels: 2 shards, planned with no durations yet.");
  const recorded = readFileSync(join(store, "cache"), "utf8");
  expect(JSON.parse(recorded).runners.box.failures).toEqual({
    "tests/test_b.py::test_mended": expect.stringContaining("not mended"),
  });

  mend(state);
  const pull = { number: 7, head: { ref: "topic", repo: repository }, base: { ref: "main" } };
  const second = await run("pull_request", { action: "opened", number: 7, pull_request: pull });
  expect([second.exitCode, takeRuns()], second.log).toEqual([0, ALL]);
  expect(second.log).toContain("kernels: 1 shard, planned with the durations of 4 tests.");
  expect(readFileSync(join(store, "cache"), "utf8")).toBe(recorded);
});

test("in a Buildkite build, the report's command repeats the one pytest test that failed", async () => {
  const { root, state, takeRuns } = pytestProject({ shards: 2 });
  const run = await runBuild(root, ".buildkite/ci.yml", { pullRequest: {} }, { env: { XDG_CACHE_HOME: scratch() } });
  expect(run.annotations, run.log).toContain("kernels failed: 3 passed, 1 failed");
  expect(takeRuns()).toEqual(ALL);
  mend(state);
  execFileSync("bash", ["-c", /```sh\n(.*)/.exec(run.annotations)[1]], {
    cwd: root,
    env: { ...process.env, STATE: state },
  });
  expect(takeRuns()).toEqual(["test_mended"]);
});

test("on GitHub's runner, a shard in a container fails at its line, and its re-run repeats only that test", async () => {
  const { root, state, takeRuns } = pytestProject({
    runsOn: runners.gpu("h100", { vendor: "nvidia", gpus: 2 }),
    suite: { pytest: docker.run("python:3", PYTEST) },
    gpusPerTest: 1,
  });
  const [store, daemon] = [scratch(), dockerStandIn()];
  const stubs = storeStubs(store);
  const machine = await startRunner({ path: [daemon.bin, gpuStandIn("nvidia").bin] });
  const job = (id, attempt, contexts) =>
    machine.run(root, id, { stubs, github: { run_id: "1", run_attempt: attempt }, ...contexts });

  const plan = await job("kernels-plan", "1");
  expect(plan.conclusion, plan.log).toBe("succeeded");
  const needs = { "kernels-plan": { result: "success", outputs: plan.outputs } };
  const [matrix] = JSON.parse(plan.outputs.shards);
  const attempt = async (number) => {
    const shard = await job("kernels-shards", number, { needs, matrix });
    return [shard, await job("kernels", number, { needs: withShards(needs, shard) })];
  };

  const [shard, verdict] = await attempt("1");
  expect([shard.conclusion, verdict.conclusion, takeRuns()], shard.log).toEqual(["failed", "failed", ALL]);
  expect(verdict.annotations).toEqual([
    expect.stringMatching(/^failure: .*not mended[^]*pytest tests\/test_b.py::test_mended$/),
  ]);
  expect(verdict.summaries.join()).toContain("At `tests/test_b.py:4`.");

  mend(state);
  const [again, last] = await attempt("2");
  expect([again.conclusion, last.conclusion, takeRuns()], again.log).toEqual([
    "succeeded",
    "succeeded",
    ["test_mended"],
  ]);
  expect(last.summaries.join()).toContain("kernels passed: 3 passed, 1 flaky");
  expect(readdirSync(store)).toContain("artifact.kernels-junit.xml");
  expect(daemon.containers()).toEqual(["other"]);
});

test("on GitHub's runner, a shard that loses its runner has uploaded its passes, and a later step still counts", async () => {
  const waiting = `import os, time
def wait_for(name, folder="STATE"):
    while not os.path.exists(os.environ[folder] + "/" + name): time.sleep(0.05)
def test_1(): assert "ACTIONS_RUNTIME_TOKEN" not in os.environ
def test_2(): wait_for("go")
def test_3(): wait_for("mended"); wait_for("tests-kernels/upload-error", "RUNNER_TEMP")
`;
  const options = { suite: { pytest: PYTEST }, afterwards: [sh`false`], env: { LANEWRIGHT_UPLOAD_EVERY: "1ms" } };
  const files = { "tests/conftest.py": PYTESTS["tests/conftest.py"], "tests/test_a.py": waiting };
  const { root, state, takeRuns } = shellSuite({}, options, files);
  const store = scratch();
  const artifacts = await fakeArtifacts(store);
  const machine = await startRunner({ reach: [artifacts.url] });
  const job = (id, attempt, more) =>
    machine.run(root, id, {
      stubs: storeStubs(store),
      artifacts,
      github: { run_id: "1", run_attempt: attempt },
      ...more,
    });
  const plan = await job("kernels-plan", "1");
  const needs = { "kernels-plan": { result: "success", outputs: plan.outputs } };
  const [matrix] = JSON.parse(plan.outputs.shards);

  const uploads = () => readdirSync(store).filter((name) => /--1-1-/.test(name));
  const onlyUploadHas = (name) =>
    vi.waitFor(() => {
      const texts = uploads().map((one) => gunzipSync(readFileSync(join(store, one))).toString());
      expect(texts).toEqual([expect.stringContaining(`${name}\\",\\"outcome`)]);
    }, 120_000);
  async function loseRunner({ kill }) {
    await onlyUploadHas("test_1");
    writeFileSync(join(state, "go"), "");
    await onlyUploadHas("test_2");
    kill();
    machine.processes().forEach(killProcess);
  }
  await job("kernels-shards", "1", { needs, matrix, onStart: loseRunner });
  expect(takeRuns()).toEqual(["test_1", "test_2", "test_3"]);

  mend(state);
  artifacts.isDown = true;
  const shard = await job("kernels-shards", "2", { needs, matrix });
  expect([shard.conclusion, takeRuns()], shard.log).toEqual(["failed", ["test_3"]]);
  expect(shard.annotations).toContainEqual(expect.stringMatching(/^warning: A lost runner would .* 503/));
  const verdict = await job("kernels", "2", { needs: withShards(needs, shard) });
  expect([verdict.conclusion, verdict.summaries.join()]).toEqual([
    "failed",
    expect.stringMatching(/kernels failed: 3 passed[^]*a job of kernels-shards did not succeed/),
  ]);
});
