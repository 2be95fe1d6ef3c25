import {
  allGreen,
  capture,
  checkout,
  group,
  lane,
  monitor,
  pipeline,
  pullRequest,
  runner,
  sh,
  supersede,
  vars,
} from "lanewright";
import { plan, render } from "lanewright/testing";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { renderPipeline } from "../../src/synth/render";

// What a user adds to a pipeline after importing it.

const [hosted, lab] = [runner.hosted("ubuntu-24.04"), runner.selfHosted("lab")];
const gpu = (label) => runner.gpu(label, { vendor: "nvidia", gpus: 2 });
const steps = [sh`make`];
const old = lane("old", { runsOn: lab, forks: "allow", steps });
const imported = (lanes, options = {}) =>
  pipeline("ci", { imported: true, on: [pullRequest()], lanes: [old, ...lanes], ...options });
const jobsOf = (ci) => parse(render(ci, "github")).jobs;
const namesIn = (job) => job.steps.map(({ name }) => name);
const forFork = (ci) => plan(ci, { event: "pull_request", fork: true }).running;

test("a GPU lane gets its fork guard, timeout and GPU check, and the imported lane stays as it was", () => {
  const runsOn = gpu("h100").orElse(gpu("a100"), { when: vars("H100").is("down") });
  const ci = imported([lane("gpu", { runsOn, steps: [checkout(), ...steps] })]);
  const jobs = jobsOf(ci);
  expect(forFork(ci)).toEqual(["old"]);
  expect(jobs.gpu["timeout-minutes"]).toBe(60);
  expect(namesIn(jobs.gpu)).toEqual(expect.arrayContaining(["Fetch the Lanewright runtime", "Prove the GPUs"]));
  expect(jobs.gpu.permissions).toBeUndefined();
  expect(jobs.old).toEqual({ "runs-on": ["self-hosted", "lab"], steps: [{ run: "make" }] });
});

test("a GPU lane cannot fall back to a runner without GPUs", () => {
  const runsOn = gpu("h100").orElse(hosted, { when: vars("H100").is("down") });
  expect(() => jobsOf(imported([lane("gpu", { runsOn, steps })]))).toThrow("differ in their GPUs");
});

test.each([undefined, "skip", { label: "safe" }])("forks: %j keeps a fork off a self-hosted runner", (forks) => {
  expect(forFork(imported([lane("new", { runsOn: lab, forks, steps })]))).toEqual(["old"]);
});

test("allGreen() judges the lanes", () => {
  const job = jobsOf(imported([allGreen()]))["all-green"];
  expect(job.steps).toMatchObject([{ name: "Check every lane", env: { RESULTS: "old: ${{ needs.old.result }}" } }]);
});

test("paths, only and a group's condition are not dropped", () => {
  const jobs = jobsOf(
    imported([
      lane("docs", { runsOn: hosted, paths: ["docs/**"], steps }),
      lane("other", { runsOn: hosted, only: "buildkite", steps }),
      group("Extra", [lane("extra", { runsOn: hosted, steps })], { when: vars("EXTRA").is("on") }),
    ]),
  );
  expect(Object.keys(jobs)).toEqual(["changes", "old", "docs", "extra"]);
  expect(jobs.docs.if).toContain("needs.changes.outputs.docs");
  expect(jobs.extra.if).toContain("vars.EXTRA");
});

test("a step that calls the runtime gets it, and the token that it needs", () => {
  const train = lane("train", {
    runsOn: hosted,
    timeout: "1h",
    steps: [monitor(sh`train`, { checkpoints: "/mnt/run" })],
  });
  const job = jobsOf(imported([train], { permissions: {} })).train;
  expect(namesIn(job)[0]).toBe("Fetch the Lanewright runtime");
  expect(job.permissions).toEqual({ contents: "read" });
});

test("reading a lane that is not in needs gets a warning", () => {
  const version = capture("version", sh`cat VERSION`);
  const first = lane("first", { runsOn: hosted, steps: [version], outputs: { version: version.outputs.version } });
  const warnings = (needs) => {
    const second = lane("second", { runsOn: hosted, needs, steps: [sh`echo ${first.outputs.version}`] });
    return renderPipeline(imported([first, second]).model, "").problems.filter(({ message }) =>
      message.includes("Add it to needs"),
    );
  };
  expect(warnings([])).toHaveLength(1);
  expect(warnings([first])).toEqual([]);
});

test("supersede() is refused with the way out", () => {
  expect(() => jobsOf(imported([], { concurrency: supersede() }))).toThrow(/supersede\(\).*Remove imported/);
});
