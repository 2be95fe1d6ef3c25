import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { choose } from "../../../src/runtime/monitor/checkpoints/choose";
import { findCheckpoints } from "../../../src/runtime/monitor/checkpoints/find";
import { lockRun } from "../../../src/runtime/monitor/state/lock";
import { gatherRejected, markRejected } from "../../../src/runtime/monitor/state/rejected";
import { collectStderr, lanewright, scratch, writeFiles } from "../../support/cli";
import { trainingRun, until } from "./harness";

/** As the first release wrote it, after a run in /tmp/run was killed once and then diverged at step 29. */
const written = readFileSync(join(import.meta.dirname, "fixtures/state-v1.json"), "utf8");
const version1 = JSON.parse(written);

/** That run's checkpoints. Nothing but the state shows that the last two are spoiled. */
function writeCheckpoints(folder) {
  for (const step of [20, 30, 40]) {
    const seconds = (version1.rejected[`/tmp/run/out/checkpoint-${step}`] ?? 1000) / 1000;
    const files = { "pytorch_model.bin": "weights", "trainer_state.json": `{"global_step": ${step}}` };
    writeFiles(join(folder, `checkpoint-${step}`), files);
    for (const name of Object.keys(files)) utimesSync(join(folder, `checkpoint-${step}`, name), seconds, seconds);
  }
}

async function handedOver(cwd, folder) {
  const command = ["sh", "-c", 'echo "$LANEWRIGHT_CHECKPOINT"; exit 3'];
  const flags = ["--gpu=off", "--max-restarts=0", "--checkpoints", folder];
  return basename((await lanewright(["monitor", ...flags, "--", ...command], { cwd })).stdout);
}

test.each(["where it was written", "renamed"])("state of version 1 opens whole in a folder %s", async (place) => {
  const cwd = scratch();
  writeFiles(cwd, { ".out.monitor/state.json": place === "renamed" ? written : written.replaceAll("/tmp/run", cwd) });
  writeCheckpoints(join(cwd, "out"));
  expect(await handedOver(cwd, "out")).toBe("checkpoint-20");
  const state = JSON.parse(readFileSync(join(cwd, ".out.monitor/state.json"), "utf8"));
  const { attempts, restarts, furthest, total, curve } = version1;
  expect(state).toMatchObject({ version: 2, attempts: attempts + 1, restarts, furthest, total, curve });
  expect(state.incidents.slice(0, 2).map(({ time }) => time)).toEqual(version1.incidents.map(({ time }) => time));
  expect(Object.keys(state.rejected).sort()).toEqual(["checkpoint-30", "checkpoint-40"]);
});

test("state of version 1 is found under the checkpoint folder's former name, and binds no other run", async () => {
  const cwd = scratch({ ".out.monitor/state.json": written });
  writeCheckpoints(join(cwd, "renamed"));
  expect(await handedOver(cwd, "renamed")).toBe("checkpoint-20");
  writeCheckpoints(join(cwd, "other"));
  for (const name of readdirSync(join(cwd, "other/checkpoint-40")))
    utimesSync(join(cwd, "other/checkpoint-40", name), 5, 5);
  expect(await handedOver(cwd, "other")).toBe("checkpoint-40");
});

test("a spoiled checkpoint stays rejected when its folder is moved or copied", async () => {
  const run = trainingRun([{ at: 29, do: "nan" }]);
  await run.monitor(["--max-restarts=0"]);
  expect(readdirSync(join(run.cwd, "out"))).toContain("checkpoint-30");
  const copy = scratch();
  cpSync(run.cwd, copy, { recursive: true, preserveTimestamps: true });
  expect(await handedOver(copy, "out")).toBe("checkpoint-20");
  const undated = scratch();
  cpSync(join(run.cwd, "out"), undated, { recursive: true });
  expect(await handedOver(undated, ".")).toBe("checkpoint-20");
  mkdirSync(join(run.cwd, "archive"));
  renameSync(join(run.cwd, "out"), join(run.cwd, "archive/first"));
  expect(await handedOver(run.cwd, "archive/first")).toBe("checkpoint-20");
});

test.each([
  [["--checkpoints", "s3://bucket/run"]],
  [["--checkpoints", "simplecache::GS://bucket/run"]],
  [["--checkpoints", "file:/mnt/run"]],
  [["--state", "hdfs:///run"]],
  [["--spec", "url.json"]],
  [["--spec", "lane.json"], { LANEWRIGHT_CHECKPOINT_DIR: "abfs://store/run" }],
])("a URL is no folder: %j", async (flags, env) => {
  const specs = {
    "lane.json": '{"version": 1, "lane": {"commandVariables": []}}',
    "url.json": '{"version": 1, "checkpoints": "s3://bucket/run"}',
  };
  const cwd = scratch(specs);
  const result = await lanewright(["monitor", ...flags, "--", "touch", "launched"], { cwd, env });
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("not a URL. Mount the bucket") });
  expect(readdirSync(cwd).sort()).toEqual(Object.keys(specs));
});

const elsewhere = JSON.stringify({ version: 1, host: "node-7 pid:[1]", pid: 4021, started: 1 });

/** Tries for a lock that was last touched `ageMs` ago, on a clock that runs in an instant. */
async function waitedFor(text, ageMs, meanwhile = () => {}) {
  const folder = scratch({ "lock.1": text });
  const touch = (ms) => utimesSync(join(folder, "lock.1"), ms / 1000, ms / 1000);
  const began = 1e12;
  let waited = 0;
  touch(began - ageMs);
  const clock = { now: () => began + waited, sleep: async (ms) => meanwhile((waited += ms), touch) };
  const unlock = await lockRun(folder, { say() {}, signal: new AbortController().signal, clock });
  unlock();
  return waited;
}

test("the lock of a dead monitor on another host is waited out, whatever its clock said", async () => {
  expect(await waitedFor(elsewhere, 30_000)).toBe(60_000);
  expect(await waitedFor(elsewhere, -3_600_000)).toBe(90_000);
  expect(await waitedFor(elsewhere, 90_000)).toBe(0);
  expect(await waitedFor("", 80_000)).toBe(10_000);
});

test("the command waits at another host's lock, and trains once it is free", async () => {
  const run = trainingRun([], { "state/lock.1": elsewhere });
  const monitor = run.start(["--state=state", "--", "echo", "step 1/1 loss 2"]);
  monitor.stderr.on("data", (text) => {
    if (text.includes("Waiting up to")) utimesSync(join(run.cwd, "state/lock.1"), 0, 0);
  });
  expect(await monitor).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(/Waiting.*Training finished/s) });
});

test("a monitor on another host that gives the run up is not waited for, and one that lives keeps it", async () => {
  expect(await waitedFor(elsewhere, 0, (waited, touch) => waited === 2000 && touch(0))).toBe(2000);
  const beating = waitedFor(elsewhere, 0, (waited, touch) => waited === 10_000 && touch(1e12 + waited));
  await expect(beating).rejects.toThrow("Another monitor (pid 4021 on node-7)");
});

test.each([
  ["goes on once the lock is stale", (_, lock) => utimesSync(lock, 0, 0), 0, 1],
  ["can be cancelled", (monitor) => monitor.kill("SIGTERM"), 1, 0],
])("a monitor that waits for a lock %s", async (_, act, exitCode, launches) => {
  const run = trainingRun([], { ".out.monitor/lock.1": elsewhere });
  const monitor = run.monitor();
  const said = collectStderr(monitor);
  await until(() => said().includes("Waiting up to"));
  act(monitor, join(run.cwd, ".out.monitor/lock.1"));
  expect((await monitor).exitCode).toBe(exitCode);
  expect(run.launches()).toHaveLength(launches);
});

test("a checkpoint that is one file is marked too, until it is saved anew", () => {
  const zip = Buffer.concat([Buffer.from("PK\x03\x04PK\x05\x06"), Buffer.alloc(18)]);
  const root = scratch({ "last.ckpt": zip });
  utimesSync(join(root, "last.ckpt"), 1, 1);
  markRejected(findCheckpoints(root), { "last.ckpt": 1000 });
  const chosen = (all) => choose(all, gatherRejected({}, root, all)).checkpoint?.name;
  expect(chosen(findCheckpoints(root))).toBeUndefined();
  writeFiles(root, { "last.ckpt": zip });
  expect(chosen(findCheckpoints(root))).toBe("last.ckpt");
});

test.each([
  ["the rejected save", "spoiled", undefined],
  ["a later save of the same size", "healthy", "last.ckpt"],
])("a copy without file times tells %s by its contents", (_, weights, chosen) => {
  const zip = (text) => Buffer.concat([Buffer.from(`PK\x03\x04${text}PK\x05\x06`), Buffer.alloc(18)]);
  const [root, copy] = [scratch({ "last.ckpt": zip("spoiled") }), scratch()];
  utimesSync(join(root, "last.ckpt"), 1, 1);
  markRejected(findCheckpoints(root), { "last.ckpt": 1000 });
  writeFiles(root, { "last.ckpt": zip(weights) });
  cpSync(root, copy, { recursive: true });
  const all = findCheckpoints(copy);
  expect(choose(all, gatherRejected({ "last.ckpt": 1000 }, copy, all)).checkpoint?.name).toBe(chosen);
});
