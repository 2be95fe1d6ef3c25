import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lanewright, scratch } from "../../support/cli";
import { fakeBuildkiteAgent } from "../../support/fakes/buildkite-agent";
import { fakeGitHub } from "../../support/fakes/github";
import { cloneWithOrigin } from "../../support/git";
import { withContents } from "./fake-contents";
import { job, samplePolicy } from "./score";

const POLICY = "configs/ci-priority.yaml";
const policyOf = (base) => ({ [POLICY]: `version: 1\nbase-score: ${base}\n` });
const priority = (args, cwd, env = {}, jobs = [job()]) =>
  lanewright(["priority", ...args], { cwd, env, input: JSON.stringify(jobs) });

test("--explain shows each sum, term by term", async () => {
  const cwd = scratch({ [POLICY]: samplePolicy });
  const jobs = [job({ framework: "vllm-x", precision: "bf16" })];
  const { stdout } = await priority(["--explain", "--event-name", "push"], cwd, {}, jobs);
  expect(stdout).toMatchInlineSnapshot(`
    "/0  runner=h200 framework=vllm-x
      + 2       base-score (line 4)
      + 3       event: push (line 8)
      - 0.1     precision: bf16 (line 18)
      + 0.45    framework: vllm (line 26)
      = 5.350"
  `);
  const asJson = await priority(["--explain", "--format", "json"], cwd, {}, jobs);
  expect(JSON.parse(asJson.stdout)[0].terms.map(({ amount }) => amount)).toEqual([2, -0.1, 0.45]);
});

test("the number 0 is no pull request, warnings stay off stdout, and criteria can be listed", async () => {
  const cwd = scratch({ [POLICY]: samplePolicy });
  const result = await priority(["--pr-number", "0", "--labels-json", '["jump-queue"]'], cwd, {}, [
    job({ precision: "FP4" }),
  ]);
  expect(JSON.parse(result.stdout)[0]).not.toHaveProperty("skip-queue-pr");
  expect(result.stderr).toMatch(/^warning: configs\/ci-priority.yaml:16: precision "FP4" earns nothing/);
  expect(JSON.parse((await priority(["--list-criteria"], cwd)).stdout)).toEqual(
    expect.arrayContaining(["fp4", "patchwork"]),
  );
});

async function onGitHub(base, own, branch = "release/1") {
  const github = withContents(await fakeGitHub(), { "release/1": base });
  const cwd = scratch({ ...own, "event.json": JSON.stringify({ pull_request: { number: 7, base: { ref: branch } } }) });
  return priority([], cwd, { ...github.env, GITHUB_ACTIONS: "true", GITHUB_EVENT_PATH: join(cwd, "event.json") });
}

async function onBuildkite(base, own, branch = "main") {
  const { origin, clone } = cloneWithOrigin({ "README.md": "" });
  clone.commit(own);
  origin.commit(base);
  const env = { ...fakeBuildkiteAgent().env, BUILDKITE_PULL_REQUEST: "7", BUILDKITE_PULL_REQUEST_BASE_BRANCH: branch };
  return priority([], clone.path, env);
}

describe.each([
  ["GitHub", onGitHub],
  ["Buildkite", onBuildkite],
])("a pull request on %s", (_, run) => {
  test("cannot raise its own score", async () => {
    expect((await run(policyOf(1), policyOf(99))).stdout).toContain('"priority":"1.000"');
  });

  test("that adds the first policy gets neutral scores and a notice", async () => {
    const { stdout, stderr } = await run({}, policyOf(99));
    expect(stdout).toContain('"priority":"0.000"');
    expect(stderr).toMatch(/notice.*has no policy in configs\/ci-priority.yaml yet/);
  });

  test("fails when the base cannot be read, or either copy is bad", async () => {
    expect(await run(policyOf(1), policyOf(1), "gone")).toMatchObject({ exitCode: 1, stdout: "" });
    expect((await run(policyOf(1), policyOf("x"))).stderr).toContain("ci-priority.yaml:2: base-score must be");
    expect((await run(policyOf("x"), policyOf(1))).stderr).toMatch(/\(on \S+\):2: base-score must be/);
  });
});
