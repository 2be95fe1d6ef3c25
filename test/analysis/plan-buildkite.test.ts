import { expect, test } from "vitest";
import { planOf, read, statuses } from "./support";

const steps = (list, rest = {}) =>
  read(
    JSON.stringify({
      ...rest,
      steps: list.map((step) => (step.key && !step.block && !step.group ? { command: "make", ...step } : step)),
    }),
  );
const statusOf = (keys, options) =>
  planOf(steps([{ key: "a", ...keys }]), { event: "push", ...options }).lanes[0].status;

test.each([
  [{ if: 'build.branch == "main"' }, { ref: "main" }, "runs"],
  [{ if: 'build.branch == "main"' }, { ref: "Main" }, "skipped"],
  [{ if: 'build.branch == "main"' }, {}, "depends"],
  [{ if: "build.tag =~ /^v[0-9]+$$/" }, { ref: "refs/tags/v12" }, "runs"],
  [{ if: "build.tag != null" }, { ref: "v12" }, "skipped"],
  [{ if: 'build.pull_request.labels includes "gpu"' }, { event: "pull_request", labels: ["gpu"] }, "runs"],
  [{ if: 'build.pull_request.labels includes "gpu"' }, {}, "skipped"],
  [{ if: "build.message !~ /skip/" }, {}, "depends"],
  [{ if: 'build.env("NIGHTLY") == "1" || build.source == "schedule"' }, { vars: { NIGHTLY: "1" } }, "runs"],
  [{ if: 'build.env("NIGHTLY") == "1" || build.source == "schedule"' }, {}, "skipped"],
  [{ if: "build.tag != null" }, {}, "depends"],
  [{ depends_on: "from-another-upload" }, {}, "depends"],
  [{ if_changed: "[z-a]" }, { changed: ["a"] }, "skipped"],
  [{ skip: "broken" }, {}, "skipped"],
  // From Buildkite's pages on branch patterns and on if_changed.
  [{ branches: "main features/*" }, { ref: "features/a/b" }, "runs"],
  [{ branches: "!production" }, { ref: "main" }, "runs"],
  [{ branches: "stages/* !stages/production" }, { ref: "stages/production" }, "skipped"],
  [{ branches: ["v* !v1.*"] }, { ref: "v2.3" }, "runs"],
  [{ if_changed: "**.go" }, { changed: ["cmd/main.go"] }, "runs"],
  [{ if_changed: "{**.go,go.{mod,sum}}" }, { changed: ["go.sum"] }, "runs"],
  [{ if_changed: "app/*" }, { changed: ["app/a/b"] }, "skipped"],
  [
    { if_changed: { include: "spec/**", exclude: ["spec/integration/**"] } },
    { changed: ["spec/integration/a"] },
    "skipped",
  ],
])("%j, given %j: %s", (keys, options, status) => {
  expect(statusOf(keys, options)).toBe(status);
});

const ordered = steps([
  { key: "lint", if: "false" },
  { key: "build", depends_on: "lint" },
  "wait",
  { key: "test" },
  { key: "free", depends_on: [] },
  { key: "report", depends_on: [{ step: "test", allow_failure: true }] },
  { block: "Release?", key: "ask" },
  { group: "Release", key: "release", steps: [{ label: "Publish", command: "make" }] },
]);

test("a skipped dependency counts as passed, and a block step holds what follows until it is supposed open", () => {
  const plan = planOf(ordered, { event: "push" });
  expect([plan.running, plan.depends]).toEqual([
    ["build", "test", "free", "report"],
    ["ask", "Publish"],
  ]);
  expect(plan.lanes.at(-1).reason).toBe("it depends on whether a person unblocks ask");
  expect(planOf(ordered, { event: "push", results: { ask: "success" } }).depends).toEqual([]);
});

test("a failure stops what waits for it, but not what allows it or stands apart", () => {
  expect(planOf(ordered, { event: "push", results: { build: "failure" } }).running).toEqual([
    "build",
    "free",
    "report",
  ]);
  const soft = steps([{ key: "a", soft_fail: true }, "wait", { key: "b" }]);
  expect(statuses(planOf(soft, { event: "push", results: { a: "failure" } })).b).toBe("runs");
});

const [a, b, c] = [{ key: "a" }, { key: "b" }, { key: "c" }];
const regardless = { wait: null, continue_on_failure: true };

// The first five are the cases on Buildkite's page on wait steps.
test.each([
  [[a, regardless, b, "wait", c], "failure", "a b"],
  [[a, "wait", b, regardless, c], "failure", "a"],
  [[a, regardless, b, regardless, c], "failure", "a b c"],
  [[a, regardless, b], "cancelled", "a"],
  [[a, { wait: null, if: "false" }, b, "wait", c], "failure", "a b"],
  [[a, "wait", b, { wait: null, if: "false" }, c], "failure", "a"],
  [[a, { ...b, depends_on: "a", allow_dependency_failure: true }], "cancelled", "a"],
  [[{ ...a, soft_fail: "false" }, "wait", b], "failure", "a"],
  [[{ ...a, soft_fail: [{ exit_status: 42 }] }, "wait", b], "failure", "a b?"],
  [[{ ...a, soft_fail: [{ exit_status: "*" }] }, "wait", b], "failure", "a b"],
])("%j, when a ends in %s, runs %s", (list, result, expected) => {
  const { running, depends } = planOf(steps(list), { event: "push", results: { a: result } });
  expect([...running, ...depends.map((id) => `${id}?`)].join(" ")).toBe(expected);
});

test("a step's GPUs may be in its matrix or in its pod", () => {
  const costOf = (keys) => planOf(steps([{ ...a, timeout_in_minutes: 10, ...keys }]), { event: "push" }).gpuMinutes;
  expect(costOf({ agents: { queue: "{{matrix}}" }, matrix: ["gpu", "small"] })).toBe(10);
  expect(costOf({ plugins: [{ kubernetes: { resources: { limits: { "nvidia.com/gpu": 4 } } } }] })).toBe(40);
});

test("the cost counts cells, shards and retries, and has no limit without a timeout", () => {
  const matrix = { setup: { a: [1, 2], b: ["x", "y"] }, adjustments: [{ with: { a: 2, b: "y" }, skip: true }] };
  const plan = planOf(
    steps(
      [
        { key: "cells", matrix, timeout_in_minutes: 10 },
        {
          key: "shards",
          parallelism: 4,
          retry: { automatic: [{ exit_status: -1, limit: 1 }] },
          timeout_in_minutes: 10,
        },
        { key: "endless" },
        { key: "cpu", agents: ["queue=small"] },
      ],
      { agents: { queue: "gpu" } },
    ),
    { event: "push" },
  );
  expect(plan.lanes.map(({ gpuMinutes, runsOn }) => [gpuMinutes, ...runsOn])).toEqual([
    [30, "queue=gpu"],
    [80, "queue=gpu"],
    [null, "queue=gpu"],
    [0, "queue=small"],
  ]);
  expect(plan.gpuMinutes).toBeNull();
});

test("an event that Buildkite does not have starts no build", () => {
  expect(planOf(ordered, { event: "issue_comment" })).toMatchObject({ triggered: false, running: [] });
});
