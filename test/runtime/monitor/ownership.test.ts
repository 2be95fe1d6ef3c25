import { spawn } from "node:child_process";
import { openSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProcess } from "../../../src/runtime/monitor/process/table";
import { gpuHosts, gpuStandIn } from "../../support/gpu-stand-ins";
import { trainingRun, until } from "./harness";

const hangs = { at: 21, do: "hang" };

function started(command, options = {}) {
  const child = spawn(command[0], command.slice(1), { stdio: "ignore", ...options });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

test.each(["SIGINT", "SIGTERM"])("a cancel by %s ends the training, and no look-alike", async (signal) => {
  const [run, bystander] = [trainingRun([{ ...hangs, stubborn: true }]), started(["sleep", "120"])];
  const monitor = run.monitor(["--grace=200ms"]);
  await run.saved(20);
  monitor.kill(signal);
  expect((await monitor).exitCode).toBe(1);
  expect(run.events("end")).toMatchObject([{ outcome: "cancelled" }]);
  expect(findProcess(bystander.pid)).toBeDefined();
  run.expectNothingLeft();
});

test("a second monitor is refused; a killed one leaves nothing running, and the next keeps its budget", async () => {
  const run = trainingRun([{ at: 15, do: "kill" }, hangs, { at: 35, do: "kill" }]);
  const first = run.monitor(["--max-restarts=1"]);
  await run.saved(20);
  expect(await run.monitor()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`(pid ${first.pid} on`) });
  first.kill("SIGKILL");
  await until(() => run.alive().length === 0);
  expect((await run.monitor(["--max-restarts=1"])).stderr).toContain("budget of restarts (1) is spent");
  expect(run.resumedFrom()).toEqual([undefined, "checkpoint-10", "checkpoint-20"]);
});

test("at its time limit it ends cleanly, and the next run resumes", async () => {
  const run = trainingRun([hangs]);
  expect((await run.monitor(["--time-limit=4s"])).exitCode).toBe(0);
  run.expectNothingLeft();
  await run.monitor();
  expect(run.events("end").map(({ outcome }) => outcome)).toEqual(["paused", "finished"]);
  expect(run.resumedFrom()[1]).toMatch(/^checkpoint-/);
});

test("a time limit that leaves no checkpoint is a failure", async () => {
  const { exitCode, stderr } = await trainingRun([{ at: 0, do: "hang" }]).monitor(["--time-limit=200ms"]);
  expect(exitCode).toBe(1);
  expect(stderr).toContain("before it saved a checkpoint");
});

async function attached() {
  const run = trainingRun([hangs]);
  const log = openSync(join(run.cwd, "train.log"), "a");
  const job = started(run.command, { cwd: run.cwd, stdio: ["ignore", log, log] });
  await run.saved(20);
  const monitor = run.monitor(["--pid", `${job.pid}`, "--log", "train.log"]);
  await until(() => run.events("attach").length > 0);
  return { run, job, monitor };
}

test("it attaches to a running job, and relaunches it into the same log", async () => {
  const { run, job, monitor } = await attached();
  job.kill("SIGKILL");
  expect((await monitor).exitCode).toBe(0);
  expect(run.resumedFrom()).toEqual([undefined, "checkpoint-20"]);
  expect(readFileSync(join(run.cwd, "train.log"), "utf8")).toContain("train_runtime");
  run.expectNothingLeft();
});

test("a cancel leaves a job running that the monitor only attached to", async () => {
  const { run, monitor } = await attached();
  monitor.kill("SIGINT");
  await monitor;
  const alive = run.alive();
  for (const pid of alive) process.kill(pid, "SIGKILL");
  expect(alive).toHaveLength(2);
});

// As with a real engine, the container is no descendant of its client and outlives it.
const docker = `#!/bin/sh
echo "$*" >> docker.log
case $1 in
  run) printf c0ffee0123456789 > "\${2#--cidfile=}"; echo "step 1 loss 2.0"; exec sleep 120 ;;
  stop) [ "$4" = c0ffee0123456789 ] && kill "$(cat container.pid)" ;;
esac`;

test("a run in a container is stopped by the container's id", async () => {
  const [run, container] = [trainingRun([], { "bin/docker": docker }), started(["sleep", "120"])];
  writeFileSync(join(run.cwd, "container.pid"), `${container.pid}`);
  const monitor = run.start(["--", "docker", "run", "--rm", "image"], {
    PATH: join(run.cwd, "bin") + delimiter + process.env.PATH,
  });
  await until(() => run.events("status").length > 0);
  monitor.kill("SIGTERM");
  await monitor;
  await until(() => container.signalCode === "SIGTERM");
  expect(readFileSync(join(run.cwd, "docker.log"), "utf8")).toMatch(
    /^run --cidfile=\S+ -e LANEWRIGHT_CHECKPOINT .* --rm image$/m,
  );
});

test("new memory errors restart the run once its memory is given back", async () => {
  const [run, smi] = [trainingRun([hangs]), gpuStandIn("nvidia", { gpus: [{ ecc: 2 }] })];
  const monitor = run.monitor(["--gpu=nvidia"], smi.env);
  await run.saved(20);
  const readings = () => smi.calls().filter((call) => call.includes("query-gpu")).length;
  await until(() => readings() >= 2);
  smi.set({ gpus: [{ ecc: 3, usedMib: 70_000 }] });
  await until(() => run.causes().length > 0);
  const before = readings();
  await until(() => readings() >= before + 2);
  expect(run.launches()).toHaveLength(1);
  smi.set({ gpus: [{ ecc: 3 }] });
  expect((await monitor).exitCode).toBe(0);
  expect(run.causes()).toEqual(["gpu"]);
});

test("a hanging nvidia-smi holds up neither a resume nor the end", async () => {
  const [run, smi] = [trainingRun([{ at: 25, do: "kill" }]), gpuStandIn("nvidia", gpuHosts.hanging())];
  expect((await run.monitor(["--gpu=nvidia"], smi.env)).exitCode).toBe(0);
  expect(smi.calls()).toHaveLength(1);
});

test("a training can open its own output by name", async () => {
  const script = "echo one >/dev/stdout && echo two >/dev/stderr";
  expect(await trainingRun().start(["--max-restarts=0", "--", "sh", "-c", script])).toMatchObject({
    exitCode: 0,
    stdout: "one",
    stderr: expect.stringMatching(/^two$/m),
  });
});
