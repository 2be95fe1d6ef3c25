import { getWorkflowSchema } from "@actions/workflow-parser/workflows/workflow-schema";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Origin } from "../../src/common/origin";
import { workflowSchema } from "../../src/targets/github/schema";
import { Unjudged } from "../../src/targets/github/unjudged";
import { validateWorkflow } from "../../src/targets/github/validate";
import { annotate } from "../../src/targets/yaml/tree";

const origin = new Origin({ file: "a.yml", line: 1, column: 1 });
const sources = ["github.sha", "secrets.A", "steps.a.outcome", "matrix.a", "env.A", "always()", "success(1)"];
const odd = ["hashFiles('a')", "hashFiles()", "nothing.a", "github.", "'text'", "''", "1", "insert", "a[0", ""];
const inner = [
  "format('{0}', env.A)",
  "format('{1}', env.A)",
  "format('{0}', secrets.A)",
  "github[secrets.A]",
  "SECRETS['A']",
];
const source = fc.constantFrom(...sources, ...odd, ...inner);
const text = fc.oneof(
  fc.constantFrom("text", "", null, 1, true, [], { a: "b" }, "${{ open"),
  source,
  source.map((one) => `\${{ ${one} }}`),
  fc.tuple(source, source).map(([one, other]) => `a \${{ ${one} }} \${{ ${other} }}`),
);
const texts = fc.oneof(text, fc.dictionary(fc.constantFrom("a", "A", "b", "", "${{ env.A }}"), text, { maxKeys: 2 }));
const entry = fc.oneof(
  fc.tuple(fc.constantFrom("name", "if", "run", "uses", "id", "shell", "timeout-minutes", "wait", "other"), text),
  fc.tuple(fc.constantFrom("env", "with", "outputs", "secrets", "permissions", "strategy", "concurrency"), texts),
);
const PLACES = {
  workflow: (extra) => ({ jobs: { a: { "runs-on": "a", steps: [{ run: "a" }] } }, ...extra }),
  job: (extra) => ({ jobs: { a: { "runs-on": "a", steps: [{ run: "a" }], ...extra } } }),
  call: (extra) => ({ jobs: { a: { uses: "./.github/workflows/b.yml", ...extra } } }),
  script: (extra) => ({ jobs: { a: { "runs-on": "a", steps: [{ run: "a" }, { run: "a", ...extra }] } } }),
  action: (extra) => ({ jobs: { a: { "runs-on": "a", steps: [{ uses: "a/b@c", ...extra }] } } }),
};

function faultsOf(tree, imported) {
  const faults = [];
  validateWorkflow(annotate({ on: "push", ...tree }, { origin }), (_, message) => faults.push(message), { imported });
  return faults;
}

test("the schema is the one that GitHub's own loader makes", () => {
  expect(workflowSchema()).toEqual(getWorkflowSchema());
});

test("what the parser has accepted elsewhere never hides a fault, or makes one", () => {
  const verdicts = { accepted: 0, refused: 0 };
  const cases = [fc.constantFrom(...Object.values(PLACES)), fc.array(entry, { maxLength: 2 }), fc.boolean()];
  const property = fc.property(...cases, (place, entries, imported) => {
    const tree = place(Object.fromEntries(entries));
    const spared = faultsOf(tree, imported);
    const spy = vi.spyOn(Unjudged.prototype, "of").mockImplementation((whole) => whole);
    const whole = faultsOf(tree, imported);
    spy.mockRestore();
    verdicts[whole.length === 0 ? "accepted" : "refused"]++;
    expect(spared).toEqual(whole);
  });
  fc.assert(property, { seed: 9, numRuns: 10_000 });
  expect(Math.min(verdicts.accepted, verdicts.refused)).toBeGreaterThan(1000);
});

test.each([`${"!".repeat(48)}github.sha`, `github.sha == '${"x".repeat(20_980)}'`])(
  "a condition that only success() takes past a limit is refused after a short one was accepted (%#)",
  (condition) => {
    expect(faultsOf(PLACES.job({ if: "github.sha" }))).toEqual([]);
    expect(faultsOf(PLACES.job({ if: condition }))).toEqual([expect.stringMatching(/Exceeded ?max/i)]);
  },
);
