import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lanewright, scratch } from "../../support/cli";
import { jsonLines } from "../../support/files";

const fixture = (name) => readFileSync(join(import.meta.dirname, "fixtures", name), "utf8");
const cases = jsonLines(fixture("cases.jsonl"));

// Numbers become marked strings, so that their exact text is compared.
const exactly = (json) =>
  JSON.parse(json.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) => (token[0] === '"' ? token : `"#${token}"`)));

const CAUSES = {
  "empty-input": "stdin is empty",
  "trailing-comma": 'stdin:1:4: not valid JSON: expected a value, but found "]"',
  "trailing-data": "expected the end of the input",
  "raw-control-character": "control character",
  "leading-zero": 'stdin:1:3: not valid JSON: expected ",", but found "1"',
  "unknown-criterion": 'Unknown criterion "bogus"',
  "criteria-not-a-list": "--criteria-json must be a JSON array",
  "labels-not-strings": "--labels-json must be a JSON array",
  "labels-not-json": "--labels-json must be a JSON array",
  "pr-number-not-an-integer": "--pr-number must be a whole number",
  "unknown-flag": "Unknown option --frobnicate",
  "missing-input-file": "no-such-file.json: there is no such file",
  "version-2": "policy.yaml:1: version is 2",
  "empty-policy": "the policy is empty",
  "boolean-score": "policy.yaml:2: base-score must be a decimal number",
  "infinite-score": 'got ".inf"',
};

test.each(cases)("$name", async ({ name, args, policy = fixture("policy.yaml"), stdin, stdout, exit }) => {
  const cwd = scratch({ "policy.yaml": policy });
  const result = await lanewright(["priority", "--policy", "policy.yaml", ...args], { cwd, input: stdin });
  if (exit === 0) {
    expect(result).toMatchObject({ exitCode: 0 });
    expect(JSON.stringify(exactly(result.stdout), sortedKeys)).toBe(JSON.stringify(exactly(stdout), sortedKeys));
  } else {
    expect(result).toMatchObject({ exitCode: 2, stdout: "" });
    expect(result.stderr).toContain(CAUSES[name.replace("error/", "")]);
  }
});

function sortedKeys(_key, value) {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.entries(value)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, item]) => [`:${key}`, item]);
}
