import fc from "fast-check";
import { all, any, constant, ifElse, rawExpression, text, vars } from "lanewright";
import { expect, test } from "vitest";
import { parseGithub } from "../../src/expr/github/parse";
import { printGithub, printGithubValue } from "../../src/expr/github/print";
import { negate } from "../../src/expr/logic";
import { awkwardText, SEEDED } from "../support/awkward-text";
import { evaluate, evaluateValue } from "../support/github-expressions";

test("any text survives as a literal, and as the text of a template", () => {
  fc.assert(
    fc.property(awkwardText, (value) => {
      expect(evaluateValue(printGithubValue(constant(value).or("")))).toBe(value);
      expect(evaluateValue(printGithubValue(text`${value}${vars("A")}${value}`), { vars: { A: "a" } })).toBe(
        `${value}a${value}`,
      );
      expect(evaluate(printGithub(text`${value}${vars("A")}`.$node), { vars: { A: "a" } })).toBe(`${value}a`);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});

test("a literal that is read with several quotes keeps them all, and its spelling", () => {
  const node = parseGithub("'it''s ''so'''");
  expect([node.value, printGithub(node)]).toEqual(["it's 'so'", "'it''s ''so'''"]);
});

// Each tree is built twice: with the builders, and as the value that GitHub's documented rules give it.
const matrix = { empty: "", zero: 0, no: false, yes: true, word: "Abc", one: 1, digits: "1" };
const number = (value) => (value === null || value === "" ? 0 : Number(value));
const same = (a, b) =>
  typeof a === "string" && typeof b === "string" ? a.toUpperCase() === b.toUpperCase() : number(a) === number(b);
const less = (a, b) =>
  typeof a === "string" && typeof b === "string" ? a.toUpperCase() < b.toUpperCase() : number(a) < number(b);
const shown = (value) => String(value ?? "");

const { tree } = fc.letrec((tie) => {
  const of = (count, build, mean) =>
    fc.tuple(...Array(count).fill(tie("tree"))).map((parts) => ({
      built: build(...parts.map(({ built }) => built)),
      means: mean(...parts.map(({ means }) => means)),
    }));
  return {
    tree: fc.oneof(
      { maxDepth: 4, depthSize: "medium" },
      fc.oneof(
        fc
          .constantFrom("", "abc", "it's", "{0}", "1", 0, 1, -2.5, true, false, null)
          .map((value) => ({ built: constant(value), means: value })),
        fc
          .constantFrom(...Object.keys(matrix), "absent")
          .map((key) => ({ built: rawExpression(`matrix.${key}`), means: matrix[key] ?? null })),
      ),
      of(
        1,
        (a) => a.not(),
        (a) => !a,
      ),
      of(
        2,
        (a, b) => a.and(b),
        (a, b) => a && b,
      ),
      of(
        2,
        (a, b) => a.or(b),
        (a, b) => a || b,
      ),
      of(3, all, (a, b, c) => a && b && c),
      of(3, any, (a, b, c) => a || b || c),
      of(2, (a, b) => a.is(b), same),
      of(
        2,
        (a, b) => a.isNot(b),
        (a, b) => !same(a, b),
      ),
      of(2, (a, b) => a.isLessThan(b), less),
      of(
        2,
        (a, b) => a.startsWith(b),
        (a, b) => shown(a).toUpperCase().startsWith(shown(b).toUpperCase()),
      ),
      of(3, ifElse, (a, b, c) => (a ? b : c)),
      of(
        2,
        (a, b) => text`${a}{-}${b}`,
        (a, b) => `${shown(a)}{-}${shown(b)}`,
      ),
      of(1, (a) => text`${a}`, shown),
    ),
  };
});

test("a rendered expression evaluates to what its tree means, also when read back or negated", () => {
  fc.assert(
    fc.property(tree, ({ built, means }) => {
      const source = printGithub(built.$node);
      expect(evaluate(source, { matrix }), source).toBe(means);
      expect(evaluateValue(printGithubValue(built), { matrix }), source).toBe(means);
      expect(evaluate(printGithub(parseGithub(source)), { matrix }), source).toBe(means);
      expect(Boolean(evaluate(printGithub(negate(built.$node)), { matrix })), source).toBe(!means);
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});
