import { execa } from "execa";
import { expect, test } from "vitest";
import { runBundle, scratch, writeFiles } from "../../support/cli";
import { fakeBuildkiteAgent } from "../../support/fakes/buildkite-agent";
import { fakeGitHub } from "../../support/fakes/github";
import { readOrEmpty } from "../../support/files";
import { withContents } from "../priority/fake-contents";

const SPEC = ".lanewright/sweep/plan.json";
const POLICY = "ci/priority.yaml";
const FILES = {
  [SPEC]: JSON.stringify({ version: 1, fields: { model: "string" }, policy: POLICY }),
  [POLICY]: "version: 1\nbase-score: 1\nrules: [{field: model, values: {large: 2, small: -3}}]",
};
const CELLS = [{ model: "small" }, { model: "large" }, { model: "other" }];

const sweep = (cwd, args, env) =>
  runBundle("sweep", args, { cwd, env: { GITHUB_OUTPUT: "output", GITHUB_STEP_SUMMARY: "summary", ...env } });

async function plan(cells, { env = { GITHUB_ACTIONS: "true" }, files, script = "cat cells" } = {}) {
  const text = typeof cells === "string" ? cells : JSON.stringify(cells);
  const cwd = scratch({ cells: text, ...FILES, ...files });
  const result = await sweep(cwd, ["plan", "--spec", SPEC, "--folder", "results", "--", "bash", "-c", script], env);
  const read = (file) => readOrEmpty(cwd, file);
  const matrix = JSON.parse(/^matrix=(.*)/m.exec(read("output"))?.[1] ?? "null");
  return { ...result, cwd, read, matrix, order: matrix?.map(({ model, priority }) => `${model} ${priority}`) };
}

test("the matrix comes out sorted, with each sum in the summary", async () => {
  const { order, read } = await plan({ include: CELLS });
  expect(order).toEqual(["large 3.000", "other 1.000", "small -2.000"]);
  expect(read("output")).toContain("count=3");
  expect(read("summary")).toContain("| small | -2.000 | 1 (base-score) - 3 (model: small) |");
});

test("no two runs or attempts share a token", async () => {
  const runs = [{ GITHUB_RUN_ID: "1" }, { GITHUB_RUN_ID: "2" }, { GITHUB_RUN_ID: "2", GITHUB_RUN_ATTEMPT: "2" }];
  const tokens = await Promise.all(runs.map(async (env) => (await plan(CELLS, { env })).matrix[0]["queue-token"]));
  expect(new Set(tokens).size).toBe(3);
});

test("a pull request is scored by the base branch, even with a criterion that it adds, and its command never sees the token", async () => {
  const github = withContents(await fakeGitHub(), { main: { [POLICY]: "version: 1\nbase-score: 4" } });
  const { GITHUB_TOKEN: token, ...urls } = github.env;
  const { order } = await plan(CELLS, {
    files: {
      event: JSON.stringify({ pull_request: { number: 7, base: { ref: "main" } } }),
      [POLICY]: "version: 1\nbase-score: 1\nrules: [{field: model, is: small, add: 9, criterion: new}]",
    },
    env: {
      ...urls,
      GITHUB_ACTIONS: "true",
      GITHUB_EVENT_PATH: "event",
      LANEWRIGHT_POLICY_TOKEN: token,
      LANEWRIGHT_CRITERIA: '["new"]',
    },
    script: 'test -z "$LANEWRIGHT_POLICY_TOKEN" && cat cells',
  });
  expect(order[0]).toBe("small 4.000");
});

test("the matrix may be written to /dev/stdout", async () => {
  expect((await plan(CELLS, { script: "cat cells > /dev/stdout" })).matrix).toHaveLength(3);
});

test("an empty matrix passes with a notice", async () => {
  expect(await plan([])).toMatchObject({
    exitCode: 0,
    matrix: [],
    stderr: expect.stringContaining("::notice::The matrix is empty"),
  });
});

test("a matrix that fits its platform is passed on, and a larger one is refused", async () => {
  const cells = (count) => Array.from({ length: count }, () => CELLS[0]);
  const { env } = fakeBuildkiteAgent();
  expect((await plan(cells(256))).matrix).toHaveLength(256);
  expect((await plan(cells(257))).stderr).toContain("257 jobs, and a GitHub matrix has room for 256");
  const refused = await plan(cells(3900), { env });
  const room = Number(/3900 jobs, and Buildkite's .* has room for about (\d+)/.exec(refused.stderr)[1]);
  const { cwd, matrix } = await plan(cells(room - 50), { env });
  expect(matrix.length).toBeGreaterThan(2000);
  const packed = await execa("sh", ["-c", "gzip < results/matrix.json | base64 | tr -d '\\n'"], { cwd });
  expect(packed.stdout.length).toBeLessThan(100_000);
});

test.each([
  ["Starting...\n[]", undefined, 'The matrix:1:1: not valid JSON: expected a value, but found "Starting..."'],
  ["", undefined, "The matrix is empty. It must be JSON"],
  [{ model: ["a"] }, undefined, "must be a JSON list of jobs"],
  [["small"], undefined, 'Job 0 of the matrix must be an object; got "small"'],
  [[CELLS[0], { Model: "a" }], undefined, 'Job 1 of the matrix has no "model", only "Model"'],
  [[{ model: 7 }], undefined, '"model" must be a string; got 7'],
  [[{ model: "x".repeat(600_000) }], undefined, "Keep large values in files"],
  [CELLS, "cat cells; exit 3", "The matrix command failed with exit status 3"],
])("a bad matrix fails and sets no output (%#)", async (cells, script, message) => {
  expect(await plan(cells, { script })).toMatchObject({
    failed: true,
    matrix: null,
    stderr: expect.stringContaining(message),
  });
});

test("gather reports on the results that there are, and fails while one is missing", async () => {
  const { cwd, matrix, read } = await plan(CELLS);
  const leave = (job) => writeFiles(cwd, { [`results/${job["queue-token"]}/deep/speed.json`]: "1" });
  const report = ["--", "bash", "-c", 'cat "$RESULTS_DIR"/*/deep/speed.json'];
  const gather = () => sweep(cwd, ["gather", "--folder", "results", ...report], { GITHUB_ACTIONS: "true" });
  matrix.slice(1).forEach(leave);
  expect(await gather()).toMatchObject({
    exitCode: 1,
    stdout: "11",
    stderr: "\n::error::1 of 3 jobs left no results.",
  });
  expect(read("summary")).toContain("| large | 3.000 | **missing** |");
  leave(matrix[0]);
  expect(await gather()).toMatchObject({ exitCode: 0, stdout: "111" });
  expect(JSON.parse(read("results/index.json")).results[0]).toEqual({
    job: matrix[0],
    files: [`${matrix[0]["queue-token"]}/deep/speed.json`],
  });
});
