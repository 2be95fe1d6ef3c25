import { ok } from "node:assert";
import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { LOST, runOf, withRuns } from "../test/runtime/rerun/fake-runs";
import { withActions } from "../test/runtime/runners/fake-actions";
import { fakeBuildkite } from "../test/support/fakes/buildkite";
import { relayed, tested, withCommitRuns } from "../test/support/fakes/commit-runs";
import { fakeGitHub } from "../test/support/fakes/github";
import { paged } from "../test/support/fakes/server";
import { repositoryRoot, writeFiles } from "../test/support/files";
import { timeInterfaces } from "./interfaces";
import { printTable, upTo } from "./measure";

// The runtime's smaller commands, none of which has a peer to run beside. Each case readies a folder and a fake GitHub.
const cells = (count) => upTo(count, (index) => ({ model: `model-${index}`, precision: index % 2 ? "fp8" : "fp4" }));
const [BASE, HEAD] = ["a".repeat(40), "b".repeat(40)];
const SPEC = "--spec=spec.json";

function plan(count) {
  const policy = readFileSync(join(repositoryRoot, "test/runtime/priority/fixtures/policy.yaml"), "utf8");
  return {
    args: ["plan", SPEC, "--", "cat", "cells.json"],
    spec: { fields: { model: "string" }, policy: "policy.yaml" },
    files: { "cells.json": JSON.stringify(cells(count)), "policy.yaml": policy },
    says: `count=${count}`,
  };
}

function gather(count) {
  const jobs = cells(count).map((cell, index) => ({
    ...cell,
    priority: "1",
    "queue-token": `${index}`.padStart(32, "0"),
  }));
  const results = Object.fromEntries(jobs.map((job) => [`${job["queue-token"]}/result.json`, "{}"]));
  const files = { ...results, "matrix.json": JSON.stringify(jobs) };
  return { args: ["gather", "--folder=."], files, says: `${count} of ${count} jobs` };
}

function matrix(count) {
  const step = { key: "run-{{index}}", label: "{{matrix.model}}", command: "make benchmark\n".repeat(50) };
  return {
    spec: { lane: "run", pipeline: { steps: [step] } },
    files: { "buildkite-agent": "#!/bin/sh\ncat > /dev/null\n" },
    input: JSON.stringify(cells(count)),
    says: `run-${count - 1}`,
  };
}

function changes(count, github) {
  const files = upTo(299, (index) => ({ filename: `docs/page-${index}.md` }));
  github.route("GET /repos/*/compare/*range", () => ({ status: "ahead", files }));
  const filters = upTo(count, (index) => [`lane-${index}`, { merge_group: [`src/area${index}/**`, "!**.md"] }]);
  return {
    spec: { filters: Object.fromEntries(filters) },
    event: { merge_group: { base_sha: BASE, head_sha: HEAD } },
    says: `lane-${count - 1}=false`,
  };
}

function probe(count, github) {
  const actions = withActions(github);
  upTo(count, (index) => actions.addRunner(`gpu-${index}`));
  const spec = { choices: [{ name: "gpu", labels: ["gpu"] }], otherwise: "fail" };
  return { args: ["probe", SPEC], spec, says: `${count} online` };
}

function dispatch(count, github) {
  const actions = withActions(github);
  upTo(Math.ceil(count / 10), (index) => actions.addRunner(`gpu-${index}`));
  upTo(count, (index) => actions.addJob(`job-${index}`, { score: index }));
  return { args: ["dispatch", "--once"], says: `gets "job-${count - 1}"` };
}

function cost(count, github) {
  const [created_at, completed_at] = ["2026-01-01T00:00:00Z", "2026-01-01T00:01:00Z"];
  const done = { status: "completed", conclusion: "success", runner_name: "gpu-1", labels: ["gpu"] };
  const jobs = upTo(count, (index) => ({
    ...done,
    name: `lane-${index}`,
    created_at,
    started_at: created_at,
    completed_at,
  }));
  github.route("GET /repos/*/jobs", (request) => paged(request, jobs, "jobs"));
  const lanes = jobs.map(({ name, labels }) => ({ names: [name], labels, gpus: 1 }));
  return { spec: { lanes }, says: `${count}.0 GPU-minutes` };
}

function rerun(count, github) {
  const jobs = upTo(count, (index) => (index % 10 ? [`lane-${index}`, "success"] : [`lane-${index}`, "failure", LOST]));
  withRuns(github, { runs: [runOf()], jobs });
  const lanes = jobs.map(([id]) => ({ id, names: [id], needs: [], attempts: 2 }));
  return { spec: { file: runOf().path, lanes }, event: { workflow_run: runOf() }, says: "starts attempt 2" };
}

/** The runs of one commit: a test, and then one for each label that was added. */
function commitRuns(count, github, last) {
  const { runs } = withCommitRuns(github, [tested("success"), ...upTo(count - 2, () => relayed("success")), last]);
  const checks = [{ name: "all-green", relay: "all-green-relay" }];
  return { newest: runs.at(-1), spec: { file: runs[0].path, waitMinutes: 1, checks } };
}

function verdict(count, github) {
  return {
    args: [SPEC, "--check=all-green"],
    spec: commitRuns(count, github, relayed(null)).spec,
    event: { action: "labeled", pull_request: { number: 7 } },
    env: { GITHUB_RUN_ID: String(count) },
    says: "passed",
  };
}

function refresh(count, github) {
  const { newest, spec } = commitRuns(count, github, relayed("success"));
  return { args: [SPEC, "--refresh"], spec, event: { workflow_run: newest }, says: "is up to date" };
}

function waitForMachine(count, github) {
  const runners = upTo(count, (id) => ({
    id,
    name: `vm-${id}`,
    status: "online",
    busy: false,
    labels: [{ name: `lw-${id}` }],
  }));
  github.route("GET /repos/*/actions/runners", (request) => paged(request, runners, "runners"));
  return { args: ["wait"], env: { LANEWRIGHT_MACHINE: `lw-${count - 1}` }, says: "is online" };
}

function watchMachine(count, github) {
  const jobs = upTo(count, (index) => ({ status: "in_progress", labels: [`lw-${index}`] }));
  github.route("GET /repos/*/jobs", (request) => paged(request, jobs, "jobs"));
  return { args: ["watch"], env: { LANEWRIGHT_MACHINE: `lw-${count - 1}` }, says: "" };
}

const AGENT = { "buildkite-agent": "#!/bin/sh\ncat >/dev/null\n" };

/** The actions on Buildkite all list the build's jobs, in pages of 100. */
const machineOnBuildkite = (args, says) => async (count) => {
  const buildkite = await fakeBuildkite();
  const jobs = upTo(count, (index) => ({
    id: `${index}`,
    state: "passed",
    agent_query_rules: [`machine=lw-${index}`],
  }));
  buildkite.route("GET /v2/*/jobs", ({ query }) => {
    const page = Number(query.get("page") ?? 0);
    const next = (page + 1) * 100 < count ? `${buildkite.url}/v2/build/jobs?page=${page + 1}` : null;
    return { items: jobs.slice(page * 100, (page + 1) * 100), links: { next } };
  });
  // A machine starts only if the cleanup pipeline has run lately.
  const cleanup = { web_url: "", branch: "main", created_at: new Date().toISOString(), meta_data: {} };
  buildkite.route("GET /v2/organizations/acme/builds", () => [cleanup]);
  const build = { BUILDKITE_PIPELINE_SLUG: "ci", BUILDKITE_BUILD_NUMBER: "1", LANEWRIGHT_MACHINE: `lw-${count - 1}` };
  return { args, files: AGENT, env: { ...buildkite.env, ...build }, says, close: buildkite.close };
};

async function findMachines(count) {
  const buildkite = await fakeBuildkite();
  const builds = upTo(count, () => ({ web_url: "", branch: "main", created_at: "", meta_data: {} }));
  buildkite.route("GET /v2/organizations/acme/builds", (request) => paged(request, builds));
  const says = "No machine was left.";
  return { args: ["find", SPEC], spec: { lanes: {} }, files: AGENT, env: buildkite.env, says, close: buildkite.close };
}

/** The guard looks through every process of the machine for those of an earlier job. */
function startGuard(count, _github, cwd) {
  const others = upTo(count, () => spawn("sleep", ["60"]));
  return {
    args: ["start"],
    files: { docker: "#!/bin/sh\n" },
    env: { GITHUB_ENV: join(cwd, "env"), RUNNER_TEMP: cwd, RUNNER_NAME: "bench" },
    says: "",
    close: () => others.forEach((other) => other.kill()),
  };
}

function runGuarded(count) {
  return { args: ["run", "--", "seq", String(count)], files: { docker: "#!/bin/sh\n" }, says: String(count) };
}

const CASES = [
  ["sweep plan", plan, "jobs", [3, 250, 2500]],
  ["sweep gather", gather, "jobs", [3, 250, 2500]],
  ["matrix", matrix, "cells", [3, 250, 2500]],
  ["changes", changes, "filters", [1, 20, 200]],
  ["runners probe", probe, "runners", [1, 50, 500]],
  ["runners dispatch", dispatch, "queued runs", [1, 40, 400]],
  ["cost", cost, "jobs", [3, 100, 1000]],
  ["rerun", rerun, "jobs", [3, 100, 1000]],
  ["verdict --check", verdict, "runs", [2, 10, 100]],
  ["verdict --refresh", refresh, "runs", [2, 10, 100]],
  ["machine wait", waitForMachine, "runners", [1, 50, 500]],
  ["machine watch", watchMachine, "jobs", [3, 1000]],
  ["machine check", machineOnBuildkite(["check", "--stop-within=1s", "--lane=ci/train"], ""), "jobs", [3, 100, 1000]],
  ["machine hold", machineOnBuildkite(["hold"], "again=false"), "jobs", [3, 1000]],
  ["machine abandon", machineOnBuildkite(["abandon", "--lane=train"], ""), "jobs", [3, 100, 1000]],
  ["machine find", findMachines, "builds", [3, 100, 1000]],
  ["guard start", startGuard, "other processes", [1, 50, 500]],
  ["guard run", runGuarded, "lines", [1, 100_000, 1_000_000]],
];

async function trialOf(ready, size, cwd) {
  const github = await fakeGitHub({ repository: "acme/models" });
  const { args = [SPEC], spec, event = {}, files, input = "", says, env: own, close } = await ready(size, github, cwd);
  writeFiles(cwd, {
    ...files,
    "spec.json": JSON.stringify({ version: 1, ...spec }),
    "event.json": JSON.stringify(event),
  });
  const run = { GITHUB_RUN_ID: "1", GITHUB_EVENT_NAME: "merge_group", GITHUB_EVENT_PATH: "event.json" };
  const env = { ...github.env, ...run, ...own, PATH: cwd + delimiter + process.env.PATH };
  const verify = async (output) => {
    await Promise.all([github.close(), close?.()]);
    ok(output.includes(says), `Expected "${says}" in:\n${output.slice(-1000)}`);
  };
  return { args, options: { cwd, env, input }, verify };
}

const rows = [];
for (const [name, ready, unit, sizes] of CASES) {
  for (const size of sizes) {
    const cwd = mkdtempSync(join(tmpdir(), "lanewright-bench-"));
    const seconds = await timeInterfaces(name.split(" ")[0], () => trialOf(ready, size, cwd));
    rmSync(cwd, { recursive: true });
    rows.push({ Command: name, Size: `${size} ${unit}`, ...seconds });
  }
}
printTable(rows);
