import { buildkite, lane, pipeline, pullRequest, runner, sh } from "lanewright";
import { plan, render } from "lanewright/testing";
import { expect, test } from "vitest";
import { changesBetween } from "./changes";
import { report } from "./diff-support";
import { planOf, read, workflow, x } from "./support";

const pool = runner.queue("pool", { vendor: "nvidia", gpus: 8 });
const pod = (gpus?) => runner.kubernetes("pool", { image: "python:3", ...(gpus && { vendor: "nvidia", gpus }) });
const asking = (gpus) => [
  { kubernetes: { podSpec: { containers: [{ image: "a", resources: { limits: { "nvidia.com/gpu": gpus } } }] } } },
];
const step = (key, plugins?) =>
  buildkite.command({ key, command: "make", runsOn: pool, timeout_in_minutes: 10, ...(plugins && { plugins }) });
const laneOn = (id, runsOn) => lane(id, { runsOn, timeout: "10m", steps: [sh`make`] });

test.each([
  ["pods that take a part of their queue's GPUs", [step("a", asking(2)), step("b", asking(1))], 30],
  ["a pod that asks for no GPU", [step("a", asking(2)), step("b", asking(0))], 20],
  ["a queue whose name does not tell its GPUs", [step("a")], 80],
  ["lanes in pods of several sizes", [laneOn("a", pod(8)), laneOn("b", pod(2)), laneOn("c", pod())], 100],
])("diff and plan agree on %s", (_, lanes, minutes) => {
  const withLanes = (more) =>
    pipeline("ci", {
      targets: ["buildkite"],
      on: [pullRequest()],
      forks: "allow",
      lanes: [buildkite.command({ key: "lint", command: "lint" }), ...more],
    });
  const ci = withLanes(lanes);
  const event = { event: "pull_request" } as const;
  const runners = ci.model.nodes.flatMap((node) => node.runner ?? node.routes?.map((route) => route.runner) ?? []);
  expect(plan(ci, event).gpuMinutes).toBe(minutes);
  expect(planOf(ci.model, event, runners).gpuMinutes).toBe(minutes);
  expect(planOf(read(render(ci, "buildkite")), event).gpuMinutes).toBe(minutes);
  const claims = [...report([withLanes([])], [ci], runners).matchAll(/(\d+) more GPU-minutes/g)];
  expect(claims.reduce((sum, [, claimed]) => sum + Number(claimed), 0)).toBe(minutes);
});

const GPU = { "runs-on": ["self-hosted", "gpu"], "timeout-minutes": 60 };
const NO_FORKS = "!github.event.pull_request.head.repo.fork";
const rented = { ...GPU, needs: "setup", "runs-on": x("needs.setup.outputs.label || 'gpu'") };
const setup = { outputs: { label: x("steps.rent.outputs.label") }, steps: [{ id: "rent", run: "rent" }] };
const picked = { ...rented, "runs-on": x("needs.setup.outputs.label == 'big' && 'gpu-b' || 'gpu-a'") };
const STOPPED = "`a` no longer runs on a fork's pull request, up to 60 fewer GPU-minutes.";
const STILL_RENTED = "But `setup`, which names the runner, still runs: a machine that it starts still costs.";

test.each([
  [{ setup, a: rented }, { setup, a: { ...rented, if: NO_FORKS } }, `${STOPPED} ${STILL_RENTED}`],
  [{ setup, a: rented }, { setup }, `\`a\` is removed, up to 60 fewer GPU-minutes. ${STILL_RENTED}`],
  [{ setup, a: rented }, { setup: { ...setup, if: NO_FORKS }, a: rented }, STOPPED],
  [{ setup, a: picked }, { setup, a: { ...picked, if: NO_FORKS } }, STOPPED],
  [
    { a: GPU },
    { a: { uses: "./.github/workflows/gpu.yml" } },
    "`a` costs up to 60 fewer GPU-minutes on every pull request. This assumes that the work started by a uses no GPU.",
  ],
])("a saving has a caveat only where the GPUs may still be paid for: %#", (before, after, sentence) => {
  expect(changesBetween(workflow("pull_request", before), workflow("pull_request", after))).toContain(sentence);
});
