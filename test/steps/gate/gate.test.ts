import { join } from "node:path";
import { execa } from "execa";
import { gate, lane, legMatrix, pipeline, pr, push, reusable, runner, secrets, sh, text, vars } from "lanewright";
import { render } from "lanewright/testing";
import { expect, test } from "vitest";
import { commandLines } from "../../runtime/gate/support/gate";
import { runBuild } from "../../support/buildkite-build";
import { repositoryRoot, scratch } from "../../support/cli";
import { projectWith } from "../../support/project";

const runsOn = runner.selfHosted("gate");
const withLane = (options) =>
  pipeline("own", { on: [push()], targets: ["github", "buildkite"], lanes: [lane("test", { runsOn, ...options })] });
const play = (options, build = {}, more = {}) =>
  runBuild(projectWith(withLane(options)), ".buildkite/own.yml", build, {
    env: { XDG_STATE_HOME: scratch() },
    ...more,
  });

test("each leg gets its own holes' values, its cell's, and its secret", async () => {
  const tests = ({ matrix }) =>
    gate("g", {
      legs: legMatrix({ word: ["one", "two"] }, ({ word }) => ({
        id: word,
        duration: "1m",
        secrets: { KEY: secrets("KEY") },
        command: sh`test ${text`${vars("V")}-${word}`} = ${`$(v)-${word}`} && test "$KEY" = s3cret && test ${matrix.n} -gt 0 && test ${pr.title} = ""`,
      })),
    });
  const steps = (scope) => {
    const poll = tests(scope).poll();
    return [tests(scope).dispatch(), poll, sh`echo "verdict: ${poll.outputs.verdict}"`];
  };
  const build = await play(
    { timeout: "3h", matrix: { n: [1, 2] }, steps },
    { env: { V: "$(v)" } },
    { secrets: { KEY: "s3cret" } },
  );
  expect(build).toMatchObject({ failed: [], log: expect.stringMatching(/verdict: pass[^]*verdict: pass/) });
});

test("a lane that fails after dispatching stops its workloads, with no step of the user's", async () => {
  const seconds = `280.${process.pid}2`;
  const tests = gate("g", { legs: { a: { command: sh`sleep ${seconds}`, duration: "10m" } } });
  const build = await play({ timeout: tests.timeout, steps: [tests.dispatch(), sh`false`, tests.poll()] });
  expect(build).toMatchObject({ failed: ["test"], log: expect.stringContaining("Nothing of this run's is left") });
  expect(commandLines()).not.toContain(`sleep ${seconds}`);
});

test("a lane that would end before the gate's deadline is refused", () => {
  const tests = gate("g", { legs: { a: { command: sh`true`, duration: "10m" } } });
  expect(() => render(withLane({ steps: [tests.run()] }), "github")).toThrow(
    /can take 2h\d+m, queueing included, but lane "test" ends after 1h/,
  );
});

test("a lane cannot pass with its legs unjudged, or poll what it never dispatched", () => {
  const tests = gate("g", { legs: { a: { command: sh`false`, duration: "10m" } } });
  const rendering =
    (...steps) =>
    () =>
      render(withLane({ timeout: tests.timeout, steps }), "github");
  expect(rendering(tests.dispatch())).toThrow("never judges its legs");
  expect(rendering(tests.dispatch(), tests.dispatch(), tests.poll())).toThrow("never judges its legs");
  expect(rendering(tests.poll())).toThrow("no dispatch() before its poll()");
  expect(rendering(tests.dispatch(), sh`make`, tests.stop())).not.toThrow();
});

test("calls of a reusable workflow are told apart from run to run by their inputs", () => {
  const tests = gate("g", { legs: { a: { command: sh`true`, duration: "10m" } } });
  const lanes = [lane("test", { runsOn, timeout: tests.timeout, steps: [tests.run()] })];
  const yaml = render(pipeline("called", { on: [reusable()], targets: ["github"], lanes }), "github");
  expect(yaml.match(/LANEWRIGHT_GATE_INSTANCE: .*toJSON\(inputs\)/g)).toHaveLength(2);
});

test("two cells of a matrix cannot share an id", () => {
  expect(() => legMatrix({ a: [1, 2], b: [1, 2] }, ({ a }) => ({ id: `l${a}` }))).toThrow(
    'an id of its own, made from all of its values; got "l1"',
  );
});

test("the type checker catches a gate's mistakes", async () => {
  const config = {
    extends: join(repositoryRoot, "tsconfig.json"),
    compilerOptions: { noEmit: true, typeRoots: [join(repositoryRoot, "node_modules/@types")] },
    include: [join(import.meta.dirname, "mistakes.ts")],
  };
  const project = scratch({ "tsconfig.json": JSON.stringify(config) });
  expect(await execa("tsc", ["--project", project], { preferLocal: true, reject: false })).toMatchObject({
    stdout: "",
    exitCode: 0,
  });
});
