import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { OutputSearch } from "../../../src/runtime/retry/search";

function firstMatch(text, patterns, size = Infinity) {
  let found;
  const [bytes, search] = [Buffer.from(text), new OutputSearch(patterns, (pattern) => (found ??= pattern))];
  for (let at = 0; at < bytes.length; at += size) search.write(bytes.subarray(at, at + size));
  search.end();
  return found;
}

test("output with no match is not searched line by line", () => {
  const pattern = /NCCL.*timed out/;
  const tries = vi.spyOn(pattern, "test");
  expect(firstMatch("step 1 | \x1b[32mloss\x1b[0m 2.3 é\n".repeat(1000), [pattern])).toBeUndefined();
  expect(tries).toHaveBeenCalledTimes(1);
});

test("it finds what a search of each line finds, however the bytes are split", () => {
  const pieces = fc.constantFrom("a", "b", "é", " ", "\n", "\n", "\r", "\r\n", "\x1b[31m", "\x1b]0;", "\x07");
  const patterns = [/ab/, /^a$/, /^É/im, /a\s+b/, /a(?!\s)/, /(?<!\s)b/, /a[^é]b/, /a.b/s, /a.*b$/, /\bb\b/, /^ $/];
  const alike = fc.property(
    fc.string({ unit: pieces, maxLength: 30, size: "max" }),
    fc.shuffledSubarray(patterns, { minLength: 1, maxLength: 2 }),
    fc.integer({ min: 1, max: 60 }),
    (text, chosen, size) => {
      const lines = text.split(/[\r\n]/).map(stripVTControlCharacters);
      const [first] = lines.flatMap((line) => chosen.filter((pattern) => pattern.test(line)));
      expect(firstMatch(text, chosen, size)).toBe(first);
    },
  );
  fc.assert(alike, { seed: 3, numRuns: 3000 });
});

test("the middle of a long line is not searched", () => {
  const padding = "x".repeat(5000);
  expect(firstMatch(`\n${padding}reset${padding}\n`, [/reset/])).toBeUndefined();
  expect(firstMatch(`\n${padding}${padding}reset\n`, [/reset/])).toEqual(/reset/);
});
