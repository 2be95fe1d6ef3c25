import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { allGreen, benchmarkSweep, firstOnline, lane, pipeline, pullRequest, runner, secrets, sh } from "lanewright";
import { describe, expect, test } from "vitest";
import example from "../../examples/benchmark-sweep";
import { ticketIn } from "../../src/runtime/runners/dispatch/labels";
import { CELLS, exampleFiles, smallSweep } from "../pipelines/sweep-project";
import { withContents } from "../runtime/priority/fake-contents";
import { withActions } from "../runtime/runners/fake-actions";
import { act, NEW_PUSH, pullRequestEvent, remoteActions, results } from "../support/act";
import { scratch, writeFiles } from "../support/cli";
import { fakeGitHub } from "../support/fakes/github";
import { gpuStandIn } from "../support/gpu-stand-ins";
import { projectWith } from "../support/project";

const POLICY = ".lanewright/benchmark-sweep/plan-policy.yaml";
const pull = (options) => pullRequestEvent({ ...NEW_PUSH, labels: [], ...options });

// act has no artifact service offline, so a folder stands in for it.
const stub = (script) =>
  `- shell: bash\n  env: {NAME: "\${{ inputs.name }}", PATTERN: "\${{ inputs.pattern }}", FOLDER: "\${{ inputs.path }}"}\n  run: '${script}'`;
const UPLOAD = stub('cp -R "$FOLDER" "$STORE/$NAME"');
const DOWNLOAD = stub(
  'shopt -s nullglob; mkdir -p "$FOLDER"; for one in "$STORE"/${PATTERN:-$NAME}; do cp -R "$one/." "$FOLDER"; done',
);

describe("the generated sweep", () => {
  async function sweep(definition, cells, { labels = ["benchmark"], base } = {}) {
    const root = projectWith(definition, exampleFiles(cells));
    const main = base ?? { [POLICY]: readFileSync(join(root, POLICY), "utf8") };
    writeFiles(root, { [POLICY]: "version: 1\nbase-score: 99" });
    const github = withContents(await fakeGitHub({ token: "fake-token" }), { main });
    const store = scratch();
    const stubs = remoteActions(root, "benchmark-sweep.yml").map((uses) => [
      uses,
      uses.includes("upload") ? UPLOAD : DOWNLOAD,
    ]);
    expect(existsSync(join(root, "node_modules"))).toBe(false);
    const run = await act(root, "pull_request", {
      payload: pull({ labels: labels.map((name) => ({ name })) }),
      labels: ["h200"],
      stubs: Object.fromEntries(stubs),
      env: { GITHUB_API_URL: github.url, STORE: store, PATH: gpuStandIn("nvidia").env.PATH },
    });
    return { ...run, stored: (path) => JSON.parse(readFileSync(join(store, path), "utf8")) };
  }

  test("runs every job, sorted by the base branch's policy, and gathers the results", async () => {
    const run = await sweep(example, CELLS);
    expect(results(run), run.log).toEqual({ plan: "success", benchmark: "success", gather: "success" });
    expect(
      run.stored("sweep-results/index.json").results.map(({ job, files }) => [job.model, job.priority, files.length]),
    ).toEqual([
      ["fast $(id)", "3.050", 1],
      ["middle", "2.650", 1],
      ["slow", "1.950", 1],
    ]);
    expect(run.jobs.gather.lines).toContain("result of fast $(id)");
  });

  test("is red when a job fails, and neutral when the base has no policy", async () => {
    const run = await sweep(example, [CELLS[0], { ...CELLS[0], model: "broken" }], { base: {} });
    expect(results(run), run.log).toEqual({ plan: "success", benchmark: "failure", gather: "failure" });
    expect(run.log).toContain("so every job scores 0");
    expect(
      run.stored("sweep-results/index.json").results.map(({ job, files }) => [job.priority, files.length]),
    ).toEqual([
      ["0.000", 1],
      ["0.000", 0],
    ]);
  });

  test.each([
    [0, "success", "The matrix is empty"],
    [257, "failure", "a GitHub matrix has room for 256"],
  ])("with %i jobs ends at its first lane", async (count, plan, message) => {
    const run = await sweep(example, Array(count).fill(CELLS[0]));
    expect(results(run), run.log).toEqual({ plan });
    expect(run.log).toContain(message);
  });

  test("asks for labels that the dispatcher reads", async () => {
    const definition = benchmarkSweep({ ...smallSweep, dispatch: true });
    // The lane's own labels, evaluated by act in a step.
    const { labels } = definition.model.nodes.find(({ id }) => id === "benchmark").routes[0].runner;
    const shown = definition.withLane("benchmark", (own) => own.insertAfter("Check out", sh`echo labels ${labels}`));
    const run = await sweep(shown, [CELLS[0]], { labels: ["jump-queue"] });
    const asked = run.jobs.benchmark.lines
      .find((line) => line.startsWith("labels "))
      .split(" ")
      .slice(1);
    expect(ticketIn(asked)).toMatchObject({ score: -1, hardware: ["self-hosted", "h200"], skipQueuePr: 7 });
  });
});

describe("a live-fallback lane", () => {
  const token = secrets("RUNNERS_TOKEN");
  const cpu = firstOnline([runner.selfHosted("fleet"), runner.selfHosted("spare")], {
    token,
    otherwise: runner.hosted("big"),
  });
  const gpu = (otherwise) => firstOnline([runner.gpu("fleet", { vendor: "nvidia", gpus: 1 })], { token, otherwise });

  // act runs a job only if one of its labels exists, so `existing` shows which runner the lane asked for.
  async function live(runsOn, { online = [], existing, fault, payload = pull() }) {
    const github = await fakeGitHub({ token: "runners-secret" });
    const { addRunner } = withActions(github);
    for (const label of ["fleet", "spare"])
      addRunner(label, ["self-hosted", label], { online: online.includes(label) });
    if (fault) github.fault("*", fault);
    const lanes = [lane("work", { runsOn, gpuCheck: false, steps: [sh`echo worked`] }), allGreen()];
    const options = {
      payload,
      labels: [existing],
      secrets: { RUNNERS_TOKEN: github.token },
      env: { GITHUB_API_URL: github.url },
    };
    return act(projectWith(pipeline("live", { on: [pullRequest()], lanes })), "pull_request", options);
  }

  test.each([
    { online: ["fleet", "spare"], existing: "fleet" },
    { online: ["spare"], existing: "spare" },
    { online: [], existing: "big" },
    { online: ["fleet"], existing: "big", fault: { status: 401 } },
    { online: ["fleet"], existing: "big", payload: pull({ fork: true }) },
  ])("on CPUs takes $existing (%#)", async (world) => {
    const run = await live(cpu, world);
    expect(results(run), run.log).toEqual({ "work-runner": "success", work: "success", "all-green": "success" });
  });

  test.each([
    ["fail", ["fleet"], { "work-runner": "success", work: "success", "all-green": "success" }, "Using fleet"],
    ["fail", [], { "work-runner": "failure", "all-green": "failure" }, "No runner of fleet is online"],
    ["skip", [], { "work-runner": "success", "all-green": "success" }, "No runner of fleet is online"],
  ])("on GPUs, told to %s, with %j online", async (otherwise, online, expected, reason) => {
    const run = await live(gpu(otherwise), { online, existing: "fleet" });
    expect(results(run), run.log).toEqual(expected);
    expect(run.log).toContain(reason);
  });

  test("on GPUs is kept from a fork, which turns the all-green lane red", async () => {
    const run = await live(gpu("skip"), { online: ["fleet"], existing: "fleet", payload: pull({ fork: true }) });
    expect(results(run), run.log).toEqual({ "all-green": "failure" });
    expect(run.log).toContain("Failure - Main Fail for want of approval");
  });
});
