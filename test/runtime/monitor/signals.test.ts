import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { endAll } from "../../../src/runtime/monitor/process/remains";
import { findProcess, listProcesses } from "../../../src/runtime/monitor/process/table";
import { settingsOf } from "../../../src/runtime/monitor/settings";
import { collectStderr } from "../../support/cli";
import { trainingRun, until } from "./harness";

// It notes each signal. After SIGTERM it saves, printing as it does, until the test lets it finish.
const saver = `
const { appendFileSync, existsSync, writeFileSync, writeSync } = require("node:fs");
const note = (text) => appendFileSync("notes", text + "\\n");
for (const signal of ["SIGUSR1", "SIGUSR2", "SIGTERM"]) process.on(signal, () => note(signal));
process.once("SIGTERM", () => setInterval(() => {
  writeSync(1, "saving\\n");
  appendFileSync("ticks", ".");
  if (existsSync("finish")) process.exit(note("saved"));
}, 50));
setTimeout(process.exit, 120_000);
if (process.argv[2] === "fork" && !process.send) require("node:child_process").fork("saver.cjs", ["fork"]).unref();
else writeFileSync("pid", String(process.pid));
`;

async function running(command, { flags = [], env = {}, files = {} } = {}) {
  const run = trainingRun([], { "saver.cjs": saver, ...files });
  const read = (name) => (existsSync(join(run.cwd, name)) ? readFileSync(join(run.cwd, name), "utf8") : "");
  const PATH = join(run.cwd, "bin") + delimiter + process.env.PATH;
  const monitor = run.start([...flags, "--", ...command], { PATH, ...env });
  await until(() => read("pid") !== "" && run.events("start").length > 0);
  const notes = () => read("notes").split("\n").slice(0, -1);
  const finishAfter = async (ticks) => {
    await until(() => read("ticks").length >= ticks || monitor.exitCode !== null);
    writeFileSync(join(run.cwd, "finish"), "");
    return monitor;
  };
  return { monitor, read, notes, finishAfter };
}

const piped = ["bash", "-c", `'${process.execPath}' saver.cjs | tee log`];

test("SIGUSR1 and SIGUSR2 reach the training, and neither its shell nor the guardian dies of them", async () => {
  const { monitor, read, notes } = await running(piped, { env: { NODE_OPTIONS: "--inspect-port=0" } });
  const isGuardian = ({ pid }) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("lanewright-guardian");
  const guardian = listProcesses().find((one) => one.parent === monitor.pid && isGuardian(one));
  for (const signal of ["SIGUSR1", "SIGUSR2"]) {
    monitor.kill(signal);
    await until(() => notes().includes(signal));
    process.kill(guardian.pid, signal);
  }
  expect(notes()).toEqual(["SIGUSR1", "SIGUSR2"]);
  monitor.kill("SIGKILL");
  await until(() => !findProcess(Number(read("pid"))));
  expect((await monitor).stderr).not.toMatch(/Debugger|Attempt 2/);
});

test("a signal that the host gives to every process is not repeated", async () => {
  const { monitor, notes, finishAfter } = await running([process.execPath, "saver.cjs"]);
  const signalAll = (signal) => {
    const all = listProcesses();
    const below = (pid) => all.filter(({ parent }) => parent === pid).flatMap((one) => [...below(one.pid), one.pid]);
    for (const pid of [...below(monitor.pid), monitor.pid]) process.kill(pid, signal);
  };
  const said = collectStderr(monitor);
  signalAll("SIGUSR1");
  await until(() => said().includes("SIGUSR1"));
  signalAll("SIGTERM");
  await finishAfter(30);
  expect(notes()).toEqual(["SIGUSR1", "SIGTERM", "saved"]);
});

test("SIGUSR1 passes by a shell that only cleans up on exit", async () => {
  const script = `trap 'echo cleaned >>notes' EXIT; '${process.execPath}' saver.cjs`;
  const { monitor, notes, finishAfter } = await running(["bash", "-c", script]);
  monitor.kill("SIGUSR1");
  await until(() => notes().length > 0);
  expect(notes()).toEqual(["SIGUSR1"]);
  monitor.kill("SIGTERM");
  await finishAfter(1);
});

test("a signal that would only kill the training is not passed on", async () => {
  const { monitor, read } = await running(["sh", "-c", "echo $$ >pid; exec sleep 120"]);
  const said = collectStderr(monitor);
  monitor.kill("SIGUSR2");
  await until(() => said().includes("SIGUSR2 is not passed on"));
  expect(findProcess(Number(read("pid")))).toBeDefined();
  monitor.kill("SIGTERM");
  await monitor;
});

test("on SIGTERM a save of more than five seconds is finished, with its tee alive", async () => {
  const { monitor, read, notes, finishAfter } = await running(piped);
  // execa's own kill would follow with SIGKILL.
  process.kill(monitor.pid, "SIGTERM");
  await finishAfter(115);
  expect(notes()).toEqual(["SIGTERM", "saved"]);
  expect(read("log")).toContain("saving");
});

test("a training's data loaders outlive its save", async () => {
  const { monitor, notes, finishAfter } = await running([process.execPath, "saver.cjs", "fork"]);
  monitor.kill("SIGTERM");
  await finishAfter(5);
  expect(notes().slice(0, 2)).toEqual(["SIGTERM", "saved"]);
});

test("a save that is under way outlasts the grace", async () => {
  const { monitor, read, notes, finishAfter } = await running([process.execPath, "saver.cjs"]);
  const ended = endAll({ root: findProcess(Number(read("pid"))) }, 10, { isSaving: () => !notes().includes("saved") });
  await until(() => read("ticks").length > 5);
  monitor.kill("SIGTERM");
  await finishAfter(0);
  expect(await ended).toEqual([]);
  expect(notes()).toContain("saved");
});

test.each([
  ["terminal", {}, 35_000],
  ["github", {}, 5000],
  ["buildkite", {}, 5000],
  ["buildkite", { BUILDKITE_CANCEL_SIGNAL_TIMEOUT: "2m0s" }, 35_000],
  ["buildkite", { BUILDKITE_SIGNAL_GRACE_PERIOD_SECONDS: "29" }, 24_000],
])("a cancel on %s with %j allows %i ms", (platform, env, allowed) => {
  expect(settingsOf({ version: 1 }, { platform, env }).cancelGraceMs).toBe(allowed);
});

// As with a real engine, the container is no descendant of its client, and the client passes signals on to it.
const docker = `#!/bin/bash
case $1 in
  run)
    printf c0ffee0123456789 > "\${2#--cidfile=}"
    (env -i "$(command -v setsid)" '${process.execPath}' saver.cjs >/dev/null &)
    trap 'kill "$(cat pid)"' TERM
    until grep -qs saved notes; do sleep 0.05 & wait; done ;;
  stop) kill "$(cat pid)"; until grep -qs saved notes; do sleep 0.05; done ;;
  kill) kill -s "\${2#--signal=}" "$(cat pid)" ;;
esac`;

test("a container's training gets each signal once", async () => {
  const files = { "bin/docker": docker };
  const { monitor, notes, finishAfter } = await running(["docker", "run", "--rm", "image"], { files });
  monitor.kill("SIGUSR1");
  await until(() => notes().length > 0);
  monitor.kill("SIGTERM");
  await finishAfter(10);
  expect(notes()).toEqual(["SIGUSR1", "SIGTERM", "saved"]);
});
