import { buildkite, lane, pipeline, pullRequest, runner, sh } from "lanewright";
import { plan, render } from "lanewright/testing";
import { expect, test } from "vitest";
import { report } from "./diff-support";
import { planOf, read } from "./support";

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
