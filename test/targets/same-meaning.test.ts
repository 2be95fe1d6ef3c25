import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import {
  allGreen,
  always,
  artifact,
  buildkite,
  failure,
  github,
  group,
  ifElse,
  event,
  input,
  job,
  manual,
  pr,
  pullRequest,
  queue,
  runner,
  sh,
  text,
} from "lanewright";
import { render } from "lanewright/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { runBuild } from "../support/buildkite-build";
import { scratch } from "../support/cli";
import { isAlive } from "../support/docker-stand-in";
import { pipelineOf, simpleLane } from "../support/one-lane";
import { projectWith } from "../support/project";

// What a definition means on GitHub, it means on Buildkite.

const play = (lanes, build = { pullRequest: {} }, options = {}, pipelineOptions = {}) =>
  runBuild(projectWith(pipelineOf(lanes, pipelineOptions)), ".buildkite/ci.yml", build, options);

test("a lane that needs a group is skipped along with a lane of that group", async () => {
  const tests = group("Tests", [simpleLane("unit"), simpleLane("gpu", { when: pr.hasLabel("gpu") })], { key: "tests" });
  const lanes = [tests, simpleLane("deploy", { needs: [tests] })];
  expect((await play(lanes)).ran).toEqual(["unit"]);
  expect((await play(lanes, { pullRequest: { labels: ["gpu"] } })).ran).toEqual(["unit", "gpu", "deploy"]);
});

test("a group's lanes are skipped along with a lane that the group needs and that no path calls for", async () => {
  const build = simpleLane("build", { paths: ["src/**"] });
  const lanes = [build, group("Tests", [simpleLane("unit")], { needs: [build] })];
  expect((await play(lanes, { pullRequest: {}, changed: ["README.md"] })).ran).toEqual([]);
  expect((await play(lanes, { pullRequest: {}, changed: ["src/a.py"] })).ran).toEqual(["build-pr", "unit-pr"]);
});

test.each([
  ["always()", always(), "tidy"],
  ["failure()", failure(), "tidy-run"],
])("a group with %s runs after what it needs has failed", async (_, when, key) => {
  const build = simpleLane("build", { steps: [sh`false`] });
  const { ran } = await play([build, group("Tidy", [simpleLane("tidy")], { needs: [build], when })]);
  expect(ran).toContain(key);
});

test("a step can call programs that are named like the lane's own functions", async () => {
  const names = ["pack", "publish", "fetch", "finish"];
  const tools = scratch(Object.fromEntries(names.map((name) => [`bin/${name}`, `#!/bin/sh\necho "real ${name}"\n`])));
  const steps = names.map((name) => sh`${name} build app`.with({ when: always() }));
  const env = { PATH: join(tools, "bin") + delimiter + process.env.PATH };
  const { log } = await play([simpleLane("image", { steps })], undefined, { env });
  expect(log.match(/^real .*/gm)).toEqual(names.map((name) => `real ${name}`));
});

test("a cancel ends a step that has a timeout, down to a process that ignores the signal", async () => {
  const file = join(scratch(), "pid");
  const pid = () => Number(readFileSync(file, "utf8"));
  onTestFinished(() => void (existsSync(file) && isAlive(pid()) && process.kill(pid(), "SIGKILL")));
  const train = sh`bash -c 'trap "" TERM; echo $$ > "$0"; exec sleep 50' ${file} > /dev/null 2>&1; echo unreachable`;
  const onStart = async (_, { cancel }) => {
    await vi.waitFor(() => expect(pid()).toBeGreaterThan(0), { timeout: 30_000 });
    cancel();
  };
  const steps = [train.with({ timeout: "10m" }), sh`echo "tidied when ${job.status}"`.with({ when: always() })];
  const { failed, log } = await play([simpleLane("train", { steps })], undefined, { onStart });
  expect(failed).toEqual(["train"]);
  expect(log).toMatch(/^tidied when cancelled$/m);
  await vi.waitFor(() => expect(isAlive(pid())).toBe(false), { timeout: 10_000 });
});

test("a step with a timeout keeps its exit status", async () => {
  const steps = [sh`echo "on ${runner.arch}"`.with({ timeout: "1m" }), sh`exit 7`.with({ timeout: "1m" })];
  const { jobs } = await play([simpleLane("train", { steps })]);
  expect(jobs.train).toMatchObject({ exitCode: 7, log: expect.stringMatching(/^on (X64|ARM64)$/m) });
});

test("a pull request trigger with types that leave out new commits does not run for one", async () => {
  const ranFor = async (action) =>
    (await play([simpleLane("greet")], { pullRequest: {}, action }, {}, { on: [pullRequest({ types: ["opened"] })] }))
      .ran;
  expect([await ranFor("opened"), await ranFor(undefined)]).toEqual([["greet"], []]);
  expect(() =>
    render(pipelineOf([simpleLane("tear-down")], { on: [pullRequest({ types: ["closed"] })] }), "buildkite"),
  ).toThrow("Buildkite starts no build when a pull request is closed");
});

test("a lane's settings may choose between values", async () => {
  const lane = simpleLane("deploy", {
    timeout: ifElse(event.is("pull_request"), 10, 60),
    concurrency: queue(text`deploy-${ifElse(event.is("pull_request"), "preview", github.ref)}`),
  });
  const settingsFor = async (build) => {
    const { ran, jobs } = await play([lane], build);
    return ran.map((key) => [jobs[key].step.timeout_in_minutes, jobs[key].step.concurrency_group]);
  };
  expect(await settingsFor({ pullRequest: {} })).toEqual([[10, "deploy-preview"]]);
  expect(await settingsFor({ branch: "main" })).toEqual([[60, "deploy-refs/heads/main"]]);
  expect(await settingsFor({ tag: "v1" })).toEqual([[60, "deploy-refs/tags/v1"]]);
});

test("a lane's container gets the runner's caches, read-only for a fork", async () => {
  const runsOn = runner.selfHosted("fleet", { caches: { HF_HOME: "/mnt/hf" } });
  const mountsFor = async (fork) => {
    const lanes = [simpleLane("test", { runsOn, container: "python:3", forks: "allow" })];
    const { ran, jobs } = await play(lanes, { pullRequest: { fork } }, { dryRun: true });
    return ran.flatMap((key) => Object.values(jobs[key].step.plugins[0])[0].volumes);
  };
  expect([await mountsFor(false), await mountsFor(true)]).toEqual([["/mnt/hf:/mnt/hf:rw"], ["/mnt/hf:/mnt/hf:ro"]]);
});

test("a need across a block step, which would hang the build, is refused", () => {
  const [unit, deploy] = [simpleLane("unit"), simpleLane("deploy")];
  const withGreen = (green) => pipelineOf([unit, green, buildkite.block("Ship?"), deploy], { targets: ["buildkite"] });
  expect(() => render(withGreen(allGreen()))).toThrow(
    'waits for "deploy", which the block step between them holds back',
  );
  expect(render(withGreen(allGreen("green", { except: [deploy] })))).toContain("Ship?");
});

test.each([
  [{ INPUT_REF: "v1" }, ["right-inputs", "train"]],
  [{ INPUT_REF: "v1", INPUT_DRY: "false", INPUT_SIZE: "large", INPUT_RATE: "3e-4" }, ["right-inputs", "train"]],
  [{}, ["wrong-inputs"]],
  [{ INPUT_REF: "v1", INPUT_DRY: "yes" }, ["wrong-inputs"]],
  [{ INPUT_REF: "v1", INPUT_SIZE: "huge" }, ["wrong-inputs"]],
  [{ INPUT_REF: "v1", INPUT_RATE: "fast" }, ["wrong-inputs"]],
])("a manual build with %j runs %j", async (env, keys) => {
  const inputs = {
    ref: input.string({ required: true }),
    dry: input.boolean({ default: true }),
    size: input.choice(["small", "large"]),
    rate: input.number(),
  };
  const { ran, failed } = await play([simpleLane("train")], { source: "ui", env }, {}, { on: [manual({ inputs })] });
  expect([ran, failed]).toEqual([keys, keys.filter((key) => key === "wrong-inputs")]);
});

test("a queue may be named after the pull request", async () => {
  const lane = simpleLane("preview", { concurrency: queue(text`preview-${pr.number.or(github.ref_name)}`) });
  const groupsFor = async (build) => {
    const { ran, jobs } = await play([lane], build);
    return ran.map((key) => jobs[key].step.concurrency_group);
  };
  expect([await groupsFor({ pullRequest: { id: 7 } }), await groupsFor({ branch: "main" })]).toEqual([
    ["preview-7"],
    ["preview-main"],
  ]);
});

test("every shard's artifact arrives", async () => {
  const results = artifact("results", { folder: "out" });
  const steps = [sh`mkdir out; touch "out/$BUILDKITE_PARALLEL_JOB.xml"`, results.upload()];
  const { log } = await play([
    simpleLane("unit", { buildkite: { parallelism: 2 }, steps }),
    simpleLane("report", { steps: [results.download(), sh`echo out/*`] }),
  ]);
  expect(log).toMatch(/^out\/0.xml out\/1.xml$/m);
});
