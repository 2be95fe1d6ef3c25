import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { findProcess } from "../../../src/runtime/monitor/process/table";
import { repositoryRoot, runBundle, scratch } from "../../support/cli";

function start(script, spec = {}) {
  const content = { version: 1, attempts: 3, delayMs: 0, exitCodes: [75], patterns: [], ...spec };
  const root = scratch({ "spec.json": JSON.stringify(content), output: "", summary: "" });
  const files = { GITHUB_OUTPUT: join(root, "output"), GITHUB_STEP_SUMMARY: join(root, "summary") };
  const run = runBundle("retry", ["--name=Tests", "--spec=spec.json", "--", "bash", "-ec", script], {
    cwd: root,
    env: { GITHUB_ACTIONS: "true", ...files },
    stdin: "ignore",
  });
  const read = (name) => readFileSync(join(root, name), "utf8");
  return { run, read, until: (name) => vi.waitUntil(() => existsSync(join(root, name)), { timeout: 30_000 }) };
}
const NCCL = { patterns: [{ source: "^NCCL (error|timeout) é$", flags: "" }] };

test("a named exit code gets another attempt, which is reported and starts with clean outputs", async () => {
  const { run, read } = start(
    'echo "from$LANEWRIGHT_ATTEMPT=x" >> "$GITHUB_OUTPUT"; [ "$LANEWRIGHT_ATTEMPT" = 2 ] || exit 75',
  );
  const { exitCode, stderr } = await run;
  expect(exitCode).toBe(0);
  expect(stderr).toMatch(/::warning.*Tests: attempt 1 of 3 failed with exit code 75\. It runs again\./);
  expect(stderr).toContain("Tests: attempt 2 of 3 passed.");
  expect(read("summary")).toMatch(/\| 1 \| failed with exit code 75 .*\n\| 2 \| passed/);
  expect(read("output")).toBe("from2=x\n");
});

test.each([
  ["a pass", "true", {}, 1, 0],
  ["a code that is not named", "exit 1", {}, 1, 1],
  ["a named code every time", "exit 75", {}, 3, 75],
  ["a named code, then another", "exit $((74 + LANEWRIGHT_ATTEMPT))", {}, 2, 76],
  ["a kill, by the code that a shell gives it", "kill -9 $$", { exitCodes: [137], attempts: 2 }, 2, 137],
  ["a pattern in a run that passes", "echo 'NCCL error é'", NCCL, 1, 0],
  ["a coloured pattern on stderr, in pieces", "printf '\\e[31mNCCL t' >&2; printf 'imeout é' >&2; exit 4", NCCL, 3, 4],
  ["a pattern written to /dev/stderr", "echo 'NCCL error é' > /dev/stderr; exit 4", NCCL, 3, 4],
  ["a pattern in the first attempt alone", '[ "$LANEWRIGHT_ATTEMPT" = 2 ] || echo "NCCL error é"; exit 1', NCCL, 2, 1],
])("%s", async (_, script, spec, attempts, code) => {
  const { run, read } = start(`printf . >> runs; ${script}`, spec);
  expect([(await run).exitCode, read("runs").length]).toEqual([code, attempts]);
});

test("all output passes through while patterns are watched", async () => {
  const { stdout } = await start("seq 200000", NCCL).run;
  expect(stdout.split("\n")).toHaveLength(200_000);
});

test("what a failed attempt left running is gone before the next one", async () => {
  const { run, read } = start('[ "$LANEWRIGHT_ATTEMPT" = 2 ] || { sleep 300 & echo $! > pid; exit 75; }', NCCL);
  expect((await run).exitCode).toBe(0);
  expect(findProcess(Number(read("pid")))).toBeUndefined();
});

test("a cancel reaches the script, and nothing runs again", async () => {
  const { run, read, until } = start("trap 'exit 75' TERM; printf . >> runs; while :; do sleep 0.05; done");
  await until("runs");
  run.kill("SIGINT");
  expect([(await run).exitCode, read("runs")]).toEqual([75, "."]);
});

test("a cancel during the pause ends the step as a failure", async () => {
  const { run, read } = start("printf . >> runs; exit 75", { delayMs: 600_000 });
  run.stderr.once("data", () => run.kill("SIGTERM"));
  expect([(await run).exitCode, read("runs")]).toEqual([75, "."]);
});

test("run as an action, it keeps the token that a run step would not get from the script", async () => {
  const spec = { version: 1, attempts: 2, delayMs: 0, exitCodes: [75], patterns: [] };
  const root = scratch({ "ci/retry.json": JSON.stringify(spec) });
  cpSync(join(repositoryRoot, "dist/runtime/retry"), join(root, "runtime/retry"), { recursive: true });
  const env = { ACTIONS_RUNTIME_TOKEN: "for-actions", OWN: "kept", INPUT_SPEC: "ci/retry.json", INPUT_SCRIPT: "env" };
  const { stdout } = await execa(process.execPath, [join(root, "runtime/retry/index.mjs")], { env, stdin: "ignore" });
  expect(stdout).toContain("OWN=kept");
  expect(stdout).not.toContain("for-actions");
});
