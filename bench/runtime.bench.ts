import { ok } from "node:assert";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { LOST, runOf, withRuns } from "../test/runtime/rerun/fake-runs";
import { withActions } from "../test/runtime/runners/fake-actions";
import { fakeGitHub } from "../test/support/fakes/github";
import { paged } from "../test/support/fakes/server";
import { writeFiles } from "../test/support/cli";
import { timeInterfaces } from "./interfaces";
import { printTable, repositoryRoot } from "./measure";

// The runtime's smaller commands, none of which has a peer to run beside. Each case readies a folder and a fake GitHub.
const upTo = (length, item) => Array.from({ length }, (_, index) => item(index));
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

const CASES = [
  ["sweep plan", plan, "jobs", [3, 250, 2500]],
  ["sweep gather", gather, "jobs", [3, 250, 2500]],
  ["matrix", matrix, "cells", [3, 250, 2500]],
  ["changes", changes, "filters", [1, 20, 200]],
  ["runners probe", probe, "runners", [1, 50, 500]],
  ["runners dispatch", dispatch, "queued runs", [1, 40, 400]],
  ["cost", cost, "jobs", [3, 100, 1000]],
  ["rerun", rerun, "jobs", [3, 100, 1000]],
];

async function trialOf(ready, size, cwd) {
  const github = await fakeGitHub({ repository: "acme/models" });
  const { args = [SPEC], spec, event = {}, files, input = "", says } = ready(size, github);
  writeFiles(cwd, {
    ...files,
    "spec.json": JSON.stringify({ version: 1, ...spec }),
    "event.json": JSON.stringify(event),
  });
  const run = { GITHUB_RUN_ID: "1", GITHUB_EVENT_NAME: "merge_group", GITHUB_EVENT_PATH: "event.json" };
  const env = { ...github.env, ...run, PATH: cwd + delimiter + process.env.PATH };
  const verify = async (output) => {
    await github.close();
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
