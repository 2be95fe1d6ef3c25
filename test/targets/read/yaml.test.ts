import { expect, test } from "vitest";
import { parse } from "yaml";
import { readSource } from "../../../src/targets/yaml/source";

const read = (text) => readSource("a.yml", text, (_, message) => expect.unreachable(message));

test.each([
  "a:\n  b: [\n    one, # why\n    two\n  ]\n  c: {\n    d: 1\n  }\n",
  "a: [\n  1\n]\nrun: |\n  f() {\n    true\n  }\n  ]\nb: {\n  c: [\n  2\n  ]\n}\n",
  "a: [\n  1\n]\nrun: |\n  }\n  more\n",
  "a: !!str 1\nb: ! 2\nc: 0x10\nd: ~\ne: 1e3\nf: yes\ng: 2024-01-01\n__proto__: 1\n",
  "---\na: 1\n---\n",
])("%j is read as the yaml package reads it", (text) => {
  expect(JSON.stringify(read(text).tree)).toBe(JSON.stringify(parse(text.replace(/\n---\n$/, "\n"))));
});

test('a "#" inside a value is no comment', () => {
  const source = read('a: "one # no" # yes\nb: | # header\n  # script\n  x#y\n# above\nc: x#no\n');
  expect(source.declared([]).comments).toEqual({ "a#": "yes", "b#": "header", c: "above" });
});
