import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { planOf, read, x } from "../../analysis/support";
import { act } from "../../support/act";
import { scratch } from "../../support/cli";
import { projectWith } from "../../support/project";

// act ignores trigger filters, runs an empty matrix once and has no job-level continue-on-error, so none is used here.

const TESTS = [
  ...["push", "pull_request", "workflow_dispatch"].map((name) => `github.event_name == '${name}'`),
  "github.event.action != 'synchronize'",
  "contains(github.event.pull_request.labels.*.name, 'GPU')",
  "github.event.pull_request.draft",
  "github.event.pull_request.draft == false",
  "github.event.pull_request.head.repo.full_name != github.repository",
  "github.ref == 'refs/heads/main'",
  "startsWith(github.ref, 'refs/tags/')",
  "endsWith(github.ref_name, 'merge')",
  "github.base_ref == 'main'",
  "format('{0}-{1}', github.event_name, vars.MODE) == 'push-fast'",
  "vars.MODE",
  "vars.COUNT > 2",
  'contains(fromJSON(\'["fast","full"]\'), vars.MODE)',
  "inputs.gpu",
  "github.event.inputs.gpu == 'false'",
  "contains(github.event.head_commit.message, '[gpu]')",
];
const TESTS_OF_NEEDS = [
  "always()",
  "!cancelled()",
  "failure()",
  "success()",
  "needs.NEED.result == 'skipped'",
  "needs.NEED.result != 'failure'",
  "contains(needs.*.result, 'failure')",
  "needs.NEED.outputs.answer == 'yes'",
  "needs.NEED.outputs.answer != 'yes'",
  "needs.NEED.outputs.event == 'push'",
];

const conditionOf = (tests) =>
  fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 3 },
      { arbitrary: fc.constantFrom(...tests), weight: 3 },
      fc.tuple(tie("tree")).map(([inner]) => `!(${inner})`),
      {
        arbitrary: fc
          .tuple(tie("tree"), fc.constantFrom("&&", "||", "||"), tie("tree"))
          .map((parts) => `(${parts.join(" ")})`),
        weight: 3,
      },
    ),
  })).tree;

const jobShape = fc.record({
  needs: fc.array(fc.nat(), { maxLength: 2 }),
  alone: fc.option(conditionOf(TESTS), { freq: 3 }),
  withNeeds: fc.option(conditionOf([...TESTS, ...TESTS_OF_NEEDS, ...TESTS_OF_NEEDS, ...TESTS_OF_NEEDS]), { freq: 3 }),
  answer: fc.constantFrom("yes", "no"),
  kind: fc.constantFrom("plain", "plain", "plain", "plain", "plain", "plain", "fails", "matrix"),
});
const MATRIX = { a: [1, 2], b: ["x", "y"], exclude: [{ a: 2, b: "y" }], include: [{ a: 3, b: "z" }] };

function workflowOf(shapes, name) {
  const id = (place) => `${name}j${place}`;
  const jobs = shapes.map(({ needs: wanted, alone, withNeeds, answer, kind }, place) => {
    const needs = place > 0 ? [...new Set(wanted.map((need) => id(need % place)))] : [];
    const condition = needs.length > 0 ? withNeeds?.replaceAll("NEED", needs[0]) : alone;
    const run = `echo "ran ${x("matrix.a")}${x("matrix.b")}" >> "$RAN/${id(place)}"; echo answer=${answer} >> "$GITHUB_OUTPUT"${kind === "fails" ? "; exit 1" : ""}`;
    const outputs = { answer: x("steps.a.outputs.answer"), event: x("github.event_name") };
    const strategy = kind === "matrix" ? { matrix: MATRIX } : undefined;
    return [
      id(place),
      {
        needs,
        if: condition ? x(condition) : undefined,
        "runs-on": "ubuntu-latest",
        strategy,
        outputs,
        steps: [{ id: "a", run }],
      },
    ];
  });
  const on = {
    push: null,
    pull_request: null,
    workflow_dispatch: { inputs: { gpu: { type: "boolean", default: true } } },
  };
  return {
    name,
    text: JSON.stringify({ name, on, jobs: Object.fromEntries(jobs) }),
    results: Object.fromEntries(
      shapes.flatMap(({ kind }, place) => (kind === "fails" ? [[id(place), "failure"]] : [])),
    ),
    outputs: Object.fromEntries(shapes.map(({ answer }, place) => [id(place), { answer }])),
  };
}

const repository = { full_name: "acme/models", default_branch: "main" };
const pull = (action, from, draft, ...labels) => ({
  action,
  number: 7,
  repository,
  pull_request: {
    number: 7,
    draft,
    labels: labels.map((name) => ({ name })),
    base: { ref: "main" },
    head: { ref: "topic", repo: { full_name: from } },
  },
});
const OCCASIONS = [
  ["push", { ref: "refs/heads/main", repository, head_commit: { message: "Fix [GPU] tests" } }, { MODE: "fast" }],
  ["push", { ref: "refs/tags/v1", repository, head_commit: { message: "Release" } }, { COUNT: "3" }],
  ["pull_request", pull("opened", "acme/models", false, "gpu"), { MODE: "slow", COUNT: "2" }],
  ["pull_request", pull("synchronize", "outsider/models", true), {}],
  ["workflow_dispatch", { ref: "refs/heads/main", repository, inputs: { gpu: "false" } }, { MODE: "FULL" }],
];

test.each(OCCASIONS.map((occasion, seed) => [seed, ...occasion]))(
  "on 40 random workflows from seed %i, plan agrees with act about a %s",
  async (seed, event, payload, vars) => {
    const workflows = fc
      .sample(fc.array(jobShape, { minLength: 3, maxLength: 5 }), { seed, numRuns: 40, unbiased: true })
      .map((shapes, place) => workflowOf(shapes, `w${place}`));
    const root = projectWith(
      [],
      Object.fromEntries(workflows.map(({ name, text }) => [`.github/workflows/${name}.yml`, text])),
    );
    // act can lose the last lines that a failing step prints, so each job leaves a file.
    const marks = scratch();
    await act(root, event, { payload, vars, env: { RAN: marks } });
    const ranIn = (id) =>
      (existsSync(join(marks, id)) ? readFileSync(join(marks, id), "utf8").split("\n") : [])
        .filter((line) => line.startsWith("ran"))
        .map((line) => line.trim())
        .sort();

    const tally = { runs: 0, skipped: 0, depends: 0 };
    for (const { text, results, outputs } of workflows) {
      const given = { event, payload, vars, results };
      // A matrix lane's outputs are never worked out, so they are all supposed.
      const known = Object.fromEntries(
        Object.entries(outputs).map(([id, own]) => [
          id,
          { ...own, ...(JSON.parse(text).jobs[id].strategy && { event }) },
        ]),
      );
      const { lanes, depends } = planOf(read(text), { ...given, outputs: known });
      const planned = lanes.map(({ id, status, cells = [{ a: "", b: "" }] }) => [
        id,
        status === "runs" ? cells.map(({ a, b }) => `ran ${a}${b}`.trim()) : [],
      ]);
      expect([depends, planned], text).toEqual([[], lanes.map(({ id }) => [id, ranIn(id)])]);

      // Without the outputs it may leave a lane open, but must not get one wrong.
      for (const { id, status } of planOf(read(text), given).lanes) {
        tally[status]++;
        if (status !== "depends") expect(ranIn(id).length > 0, `${id} in ${text}`).toBe(status === "runs");
      }
    }
    expect(Math.min(tally.runs, tally.skipped), JSON.stringify(tally)).toBeGreaterThan(30);
  },
);
