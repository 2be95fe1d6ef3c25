import { expect, test } from "vitest";
import { parseDefinition } from "../../src/pins/definition";
import { readLock } from "../../src/pins/lock";
import { parseRemote } from "../../src/pins/reference";
import { exportNameFor } from "../../src/pins/typed";
import { scratch } from "../support/cli";

const lockOf = (text) => readLock(scratch({ "lanewright.lock.json": text }));

test("a lock saved on Windows reads the same", () => {
  expect(lockOf('\uFEFF{\r\n"version": 1, "actions": {}}\r\n')).toEqual({ version: 1, actions: {} });
});

test.each([
  ['{"version": 2}', "Upgrade Lanewright"],
  ["{\n<<<<<<< HEAD\n", "merge conflict"],
  ["", "cannot be read as JSON"],
  ["null", "is not valid"],
  ['{"version": 1, "actions": {"a/b@v1": {"commit": "abc"}}}', "40 hex digits"],
  ['{"version": 1, "actions": {"a/b@v1": {}}}', "has no commit for a/b@v1"],
])("the lock %j is refused", (text, message) => {
  expect(() => lockOf(text)).toThrow(message);
});

test.each(["docker://alpine@sha256:00", "./a/b@v1", "a/b", "a/..@v1", "a/b/../c@v1", "-a/b@v1", "a/b@-v1"])(
  "%s is in no other repository",
  (uses) => expect(parseRemote(uses)).toBeUndefined(),
);

test.each([
  ["actions/setup-go@v6", "setupGo"],
  ["docker/login-action@v3", "dockerLogin"],
  ["actions/cache/save@v4", "cacheSave"],
  ["actions/checkout@v4", "checkoutV4"],
  ["8398a7/action-slack@v3", "use8398a7Slack"],
  ["./.github/actions/delete", "useDelete"],
  ["./", "useAction"],
])("%s is exported as %s", (uses, name) => {
  expect(exportNameFor(uses, (wanted) => wanted === "checkout")).toBe(name);
});

test.each([
  ["a/b@v1", "inputs: [", "is not valid YAML"],
  ["a/b@v1", "inputs: [who]", "is not valid:"],
  ["a/b@v1", "", "is not a YAML mapping"],
  ["a/b@v1", "#".repeat(1_000_001), "larger than 1 MB"],
  ["a/b/.github/workflows/c.yml@v1", "on: push", "no workflow_call trigger"],
])("definition %# is refused", (uses, text, message) => {
  expect(() => parseDefinition(text, uses)).toThrow(message);
});

test.each([
  [["same", "same"], "exports both ./a and ./b as same"],
  [["first", "default"], "no keyword"],
])("a lock whose builders are named %j is refused", ([first, second], message) => {
  const lock = { version: 1, actions: { "./a": { export: first }, "./b": { export: second } } };
  expect(() => readLock(scratch({ "lanewright.lock.json": JSON.stringify(lock) }))).toThrow(message);
});
