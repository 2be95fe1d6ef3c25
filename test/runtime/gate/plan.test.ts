import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scratch } from "../../support/cli";
import { cloneWithOrigin } from "../../support/git";
import { gateIn, githubJob, HEAD, leg, verdicts } from "./support/gate";
import { gateGitHub } from "./support/github";

const project = (version, more = "") => ({ "pyproject.toml": `[project]\nversion = "${version}"\n${more}` });
const legs = { short: leg("true"), long: leg("true") };
const scopes = { version: "pyproject.toml", gate: { paths: ["ci/**"], legs: ["short"] } };

async function pullRequest(...commits) {
  const { origin, clone } = cloneWithOrigin(project("1.0.0"));
  for (const files of commits) clone.commit(files);
  const github = await gateGitHub();
  const { gate } = gateIn({ legs, scopes, report: true }, { root: clone.path, env: github.env });
  const resolve = (job = {}) =>
    gate(["resolve", "--format", "json"], githubJob({ base: origin.git("rev-parse", "HEAD"), ...job }));
  return { github, gate, resolve };
}

test.each([
  ["a version bump in an earlier commit", [project("1.1.0"), { "a.py": "" }], "full", ["short", "long"]],
  ["a change to the gate", [{ "ci/gate.ts": "" }], "gate", ["short"]],
  ["a dependency edit in the version file", [project("1.0.0", 'dependencies = ["torch"]')], "none", []],
])("%s sets the scope", async (_, commits, scope, expected) => {
  const { github, resolve } = await pullRequest(...commits);
  const plan = JSON.parse((await resolve()).stdout);
  expect(plan).toMatchObject({
    scope,
    legs: expected,
    ciVersion: expect.stringMatching(/^1\.\d\.0\.dev\d{12}\+ci\.70\.1$/),
  });
  expect(github.states()).toEqual({ e2e: scope === "none" ? "success" : "pending" });
});

test("an earlier pass on the commit does not outlive a run whose build fails", async () => {
  const { github, gate, resolve } = await pullRequest(project("1.1.0"));
  github.world.posts.push({ commit: HEAD, context: "e2e", state: "success", target_url: "https://github.com/runs/1" });
  await resolve();
  await gate(["close"], githubJob());
  expect(github.states()).toEqual({ e2e: "error" });
});

test("a base that cannot be read fails the run, as does a fork, and close still posts the aggregate", async () => {
  const { github, gate, resolve } = await pullRequest(project("1.1.0"));
  expect(await resolve({ base: "c".repeat(40) })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("Cannot tell what changed"),
  });
  expect(await resolve({ from: "stranger/trainer" })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("fork (stranger/trainer)"),
  });
  await gate(["close"], githubJob());
  expect(github.states()).toEqual({ e2e: "error" });
});

test("a build is staged for its legs, and can be reused only for the commit that it was built from", async () => {
  const build = {
    command: 'mkdir "$STAGE_DIR/dist"; echo "$CI_VERSION" >"$STAGE_DIR/dist/app.whl"',
    produces: ["dist/*.whl"],
  };
  const spec = {
    build,
    storage: `${scratch()}/new/root`,
    legs: { a: leg('test "$(cat "$STAGE_DIR"/dist/*.whl)" = "$CI_VERSION"') },
  };
  const { gate, write } = gateIn(spec);
  const { verdict, ciVersion } = JSON.parse((await gate(["run", "--format", "json"], githubJob())).stdout);
  expect(verdict).toBe("pass");

  write({ build: { ...build, command: "false" } });
  const reuse = (job) => gate(["run", "--reuse", ciVersion, "--format", "json"], githubJob({ run: 71, ...job }));
  expect(await reuse()).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining("staged by https://github.com/acme/trainer/actions/runs/70"),
  });
  expect((await reuse({ head: "b".repeat(40) })).stdout).toContain("but this run's verdict is for bbbb");
  write({ build: { ...build, produces: ["dist/*.whl", "prompts", "run.sh"] } });
  expect((await reuse()).stdout).toContain("lacks: prompts, run.sh.");
});

test("storage that cannot be written fails before any workload is made", async () => {
  const { gate } = gateIn({ legs, storage: `${scratch({ file: "" })}/file/root` });
  const job = githubJob();
  const result = await gate(["run", "--format", "json"], job);
  expect(verdicts(result)).toEqual({ short: "error at dispatch", long: "error at dispatch" });
  expect(result.stderr).not.toContain("created");
  expect(readFileSync(job.GITHUB_STEP_SUMMARY, "utf8")).toContain("cannot write to the storage");
});

test("a variable that the legs read may be empty, but not unset", async () => {
  const { gate } = gateIn({ legs, forward: ["MODEL"] });
  expect(await gate(["preflight"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("read MODEL") });
  expect((await gate(["preflight"], { MODEL: "" })).stdout).toBe("Ready: 2 legs in 2 workloads.");
});

test("a poll exits 2 with no dispatch, and after a dispatch that failed, whatever passed before", async () => {
  const { gate } = gateIn({ legs });
  expect(await gate(["poll"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("no dispatch map") });
  const statuses = [];
  for (const args of [["run"], ["dispatch", "--legs", "shrot"], ["poll"]]) statuses.push((await gate(args)).exitCode);
  expect(statuses).toEqual([0, 2, 2]);
});
