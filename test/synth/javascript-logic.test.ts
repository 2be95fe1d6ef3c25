import { expect, test } from "vitest";

import { A, definition, generated, project, synth } from "../support/definitions";

const HEAD = `import * as lw from "lanewright";
import { event, github, manual, pr, vars } from "lanewright";
import { isLabelled, isNightly } from "./conditions";`;
const CONDITIONS = `import { event, pr } from "lanewright";
export const isLabelled = pr.hasLabel("gpu");
export const isNightly = () => event.is("schedule");`;
const withLines = (lines) =>
  project({ "ci/conditions.ts": CONDITIONS, "ci/a.ts": definition("a", { top: [HEAD, ...lines].join("\n") }) });

test("JavaScript's logic on an expression is refused at its line, with the method to use", async () => {
  const mistakes = {
    'export const a = pr.hasLabel("a") && event.is("push");': "a.and(b)",
    "export const b = isLabelled || pr.isDraft;": "a.or(b)",
    "export const c = !isNightly();": "a.not()",
    'export const d = vars("SIZE") ?? "small";': "a.or(b)",
    'export const e = github.ref === "refs/heads/main";': "a.is(b)",
    "export const f = (isQuick) => { if (isQuick && lw.pr.isFork) return 1; };": "when",
    'export const g = lane("g", { steps: ({ matrix }) => [matrix.gpu ? sh`a` : sh`b`] });': "ifElse",
    'export const h = !g.outputs.skip.is("yes");': "a.not()",
    "export const i = manual({}).inputs.quick ? 1 : 2;": "ifElse",
    'export const j = "push" !== event.name;': "a.isNot(b)",
    "export const k = pr.number >= 100;": "a.isAtLeast(b)",
    'export const l = ["push", "schedule"].includes(event.name);': "a.isOneOf",
    'export const m = () => { switch (event.name) { case "push": return 1; } };': "ifElse",
    "const { isDraft } = pr; export const n = !isDraft;": "a.not()",
    'function isMain() { return github.ref.is("main"); } export const o = isMain() || pr.isFork;': "a.or(b)",
    'export const p = lane("p", { steps: ({ matrix: { gpu } }) => [gpu && sh`a`] });': "a.and(b)",
    "export const q = github.ref === `refs/heads/main`;": "a.is(b)",
    "export const r = [`push`, `schedule`].includes(event.name);": "a.isOneOf",
    "export const s = !g[`outputs`].skip;": "a.not()",
  };
  const root = withLines(Object.keys(mistakes));
  const { exitCode, stderr } = await synth(root);
  const found = [...stderr.matchAll(/^ci\/a\.ts:(\d+):\d+: error: (.*)/gm)].map(([, line, text]) => [
    Number(line),
    text,
  ]);
  expect(found).toEqual(Object.values(mistakes).map((fix, place) => [place + 5, expect.stringContaining(fix)]));
  expect([exitCode, generated(root)]).toEqual([2, {}]);
});

test.each(["pr.number > 1", "pr.number < 1", '["a"].includes(pr.title)', "`it's ${pr.isDraft ? 1 : 2}, isn't it`"])(
  "%s is seen in a project with no other logic",
  async (use) => {
    expect((await synth(withLines([`export const a = ${use};`]))).stderr).toContain("ci/a.ts:5:");
  },
);

test("a value is followed through files that have no logic of their own", async () => {
  const root = project({
    "ci/conditions.ts": CONDITIONS,
    "ci/renamed.ts": 'import { isLabelled } from "./conditions"; export const isWanted = isLabelled.not();',
    "ci/index.ts": 'export * from "./renamed";',
    "ci/b.ts": definition("b", { top: 'import { isWanted } from "./index"; export const b = !isWanted;' }),
  });
  expect((await synth(root)).stderr).toMatch(/^ci\/b\.ts:2:\d+: error: JavaScript's ! /m);
});

test("logic on what is known at synth is left alone", async () => {
  const root = withLines([
    "export const a = (when) => (when ? when.and(isLabelled) : isLabelled);",
    "export const b = (isQuick) => isQuick && pr.isDraft;",
    "export let c = pr.isDraft; c = undefined; export const d = c ?? pr.isFork;",
    "export const e = ({ matrix }) => (matrix ? 1 : 2);",
    'export const f = () => (test.id === "test" ? 1 : 2);',
    "export const g = () => { { const one = pr.isFork; } return [undefined].map((one) => !one); };",
    "export const j = (isQuick) => (isQuick && pr.isDraft) || undefined;",
    'export const k = () => lw.buildkite.block("Go", { key: "go" }).id === "go";',
    "export let l = pr.isDraft; [l] = [undefined]; export const m = !l;",
    'export const n = !github.hasOwnProperty("a") || [pr.isDraft].includes(pr.isDraft);',
    "export const o = (size) => { switch (size) { case 1: const one = pr.isFork; } return [0].map((one) => !one); };",
    "export const h = (pr) => pr && pr.isFork;",
    'export const i = lane("i", { steps: [{ matrix: 0 }].map(({ matrix }) => matrix && sh`a && b`) });',
  ]);
  expect((await synth(root)).stderr).toContain(`wrote ${A}`);
});
