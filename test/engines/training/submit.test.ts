import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { checkout, lane, manual, monitor, monitoredTraining, pipeline, runner, secrets, sh } from "lanewright";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { act } from "../../support/act";
import { runBuild } from "../../support/buildkite-build";
import { collectStderr, lanewright, scratch } from "../../support/cli";
import { projectWith } from "../../support/project";
import { startRunner } from "../../support/runner/runner";
import { apiOf, startKubelet } from "../gate/clusters/kubelet";
import { startSlurm } from "../gate/clusters/slurm";
import { startCluster } from "../gate/clusters/start";
import { trainingScript, until } from "./lab";
import { recordsIn } from "./records";

vi.setConfig({ testTimeout: 300_000, hookTimeout: 180_000 });

const SECRET = "a-greeting-that-is-secret";

/** Shared storage, and CI jobs that each get a fresh workspace and lose it when they end. */
function lab(cluster, schedulerFor, workload, launcher = "") {
  const share = scratch();
  const spec = (more) => ({
    version: 1,
    scheduler: schedulerFor(share),
    workload,
    variables: ["GREETING", "SHARE"],
    secrets: ["GREETING"],
    monitor: { version: 1, resumeArg: "--resume", gpu: "off", lane: { commandVariables: [] } },
    ...more,
  });
  const command = ["bash", "-c", `code=$PWD; cd "$SHARE"; exec ${launcher} python3 "$code/train.py" "$@"`];
  const env = { ...cluster.env, LANEWRIGHT_CHECKPOINT_DIR: join(share, "out"), GREETING: SECRET, SHARE: share };
  function job(verb, more = {}) {
    const cwd = scratch({ "spec.json": JSON.stringify(spec(more)), "train.py": trainingScript, ".git/config": SECRET });
    const args = ["submit", verb, "--spec", "spec.json", ...(verb === "run" ? ["--", ...command] : [])];
    const child = lanewright(args, { cwd, env });
    const said = collectStderr(child);
    void child.then(() => rmSync(join(cwd, "train.py")));
    onTestFinished(() => void child.kill("SIGKILL"));
    return Object.assign(child, { says: (text) => until(() => said().includes(text)) });
  }
  const records = recordsIn(share);
  return {
    ...records,
    share,
    job,
    hurry: () => writeFileSync(join(share, "hurry"), ""),
    training: () => until(() => records.tasks("training").length > 0),
  };
}

function contract(open) {
  test("the training outlives a lost job, the next attaches to it, and a later one submits nothing", async () => {
    const run = open();
    const lost = run.job("run");
    await run.training();
    lost.kill("SIGKILL");
    const folder = join(run.share, ".out.monitor");
    const filesNow = () =>
      readdirSync(folder, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
    const leaks = () => filesNow().filter((file) => readFileSync(join(file.parentPath, file.name)).includes(SECRET));
    expect(filesNow().filter(({ parentPath }) => parentPath.endsWith(".git"))).toEqual([]);
    const outOfTime = await run.job("run", { followFor: "1s" });
    expect(outOfTime).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("Training goes on") });

    const attached = run.job("run");
    await attached.says("Attaching to job");
    run.hurry();
    expect(await attached).toMatchObject({
      exitCode: 0,
      stderr: expect.stringMatching(/5000\/5000[^]*\nTraining finished/),
    });
    expect(await run.job("run")).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining("had finished already"),
    });
    expect(run.tasks("start").filter(({ rank }) => rank === "0")).toMatchObject([{ greeting: SECRET }]);

    expect(leaks()).toEqual([]);
    expect(filesNow().filter(({ name }) => name === "train.py" || name === "node")).toEqual([]);
  });

  test("a stop has it save and end, the next job resumes, and a finish that no job saw is reported once", async () => {
    const run = open();
    const cancelled = run.job("run");
    await run.training();
    cancelled.kill("SIGINT");
    expect(await cancelled).toMatchObject({ exitCode: 1 });
    expect(run.alive()).not.toEqual([]);
    expect(await run.job("stop")).toMatchObject({ exitCode: 0 });
    expect(run.alive()).toEqual([]);

    expect(await run.job("run", { followFor: "0.001s" })).toMatchObject({ exitCode: 0 });
    await until(() => run.read(".out.monitor/monitor.log").includes("Training finished"));
    expect(run.tasks("start").at(-1).resume).toBe(
      `checkpoint-${run.tasks("saved").find(({ rank }) => rank === "0").step}`,
    );
    expect((await run.job("run")).stderr).toMatch(/^Training finished/m);
    expect((await run.job("run")).stderr).toContain("had finished already");
  });
}

describe("on Slurm", () => {
  let cluster;
  beforeAll(async () => void (cluster = await startSlurm({ killWait: 20 })));
  afterAll(() => cluster?.stop());
  const open = () => lab(cluster, () => ({ kind: "slurm" }), { nodes: 2, gpus: 2 }, "srun");

  contract(open);

  function projectOn(share) {
    return projectWith(
      monitoredTraining({
        runsOn: runner.selfHosted("login"),
        scheduler: { kind: "slurm" },
        train: sh`exec srun --chdir ${share} python3 "$PWD/train.py"`,
        prepare: [sh`cp ${join(import.meta.dirname, "train.py")} .`],
        checkpoints: join(share, "out"),
        resumeArg: "--resume",
      }),
    );
  }
  const queue = () => cluster.run("squeue", "--noheader", "--format=%T");

  test("on GitHub's runner, the training outlives a runner that is shut down, and a cancel stops it", async () => {
    const share = scratch();
    const [project, { tasks }] = [projectOn(share), recordsIn(share)];
    const machine = await startRunner({ path: [join(cluster.folder, "bin")] });
    const workflow = "monitored-training.yml";
    const stopped = await machine.run(project, "train", {
      workflow,
      onStart: ({ stop }) => until(() => tasks("training").length > 0).then(stop),
    });
    expect([await queue(), tasks("saved")], stopped.log).toEqual(["RUNNING", []]);

    const record = join(share, ".out.monitor/submission.json");
    const writtenAt = statSync(record).mtimeMs;
    const cancelled = await machine.run(project, "train", {
      workflow,
      // A job that attaches writes the record again.
      onStart: ({ cancel }) => until(() => statSync(record).mtimeMs > writtenAt).then(cancel),
    });
    expect([await queue(), tasks("start").length, tasks("saved").length], cancelled.log).toEqual(["", 1, 1]);
  });

  test("on GitHub's runner, a cancel in the lane's last minutes stops the training", async () => {
    const share = scratch();
    const began = Math.round(Date.now() / 1000) - 59 * 60;
    const steps = [
      checkout(),
      sh`echo LANEWRIGHT_LANE_STARTED=${began} >> "$GITHUB_ENV"; cp ${join(import.meta.dirname, "train.py")} .`,
      monitor(sh`exec srun --chdir ${share} python3 "$PWD/train.py"`, {
        scheduler: { kind: "slurm" },
        checkpoints: join(share, "out"),
      }),
      sh`touch ${share}/left; sleep 280`,
    ];
    const lanes = [lane("train", { runsOn: runner.selfHosted("login"), timeout: "1h", steps })];
    const project = projectWith(pipeline("ci", { on: [manual()], targets: ["github"], lanes }));
    const { tasks } = recordsIn(share);
    const hasLeft = () => existsSync(join(share, "left")) && tasks("training").length > 0;
    const machine = await startRunner({ path: [join(cluster.folder, "bin")] });
    const { log } = await machine.run(project, "train", { onStart: ({ cancel }) => until(hasLeft).then(cancel) });
    expect([await queue(), tasks("saved").length], log).toEqual(["", 1]);
  });

  test("a training that asks for more time than its partition allows fails, and leaves the queue", async () => {
    await cluster.run("scontrol", "create", "PartitionName=short", "Nodes=n0,n1", "MaxTime=60");
    const run = lab(cluster, () => ({ kind: "slurm", partition: "short" }), {}, "srun");
    expect(await run.job("run")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("Lower workload.time") });
    expect(await queue()).toBe("");
  });

  test("on Buildkite, a cancel stops the training", async () => {
    const share = scratch();
    const { tasks } = recordsIn(share);
    const onStart = (_, { cancel }) => until(() => tasks("training").length > 0).then(() => cancel());
    await runBuild(
      projectOn(share),
      ".buildkite/monitored-training.yml",
      { source: "ui" },
      { env: cluster.env, onStart },
    );
    await until(async () => (await queue()) === "");
    expect(tasks("saved")).toHaveLength(1);
  });

  test("on Buildkite, the training outlives an agent that is stopped by force", async () => {
    const api = createServer((_, response) => response.end('{"state":"running"}')).listen(0, "127.0.0.1");
    onTestFinished(() => void api.close());
    await once(api, "listening");
    const endpoint = `http://127.0.0.1:${api.address().port}/v3`;
    const env = { ...cluster.env, BUILDKITE_AGENT_ENDPOINT: endpoint, BUILDKITE_AGENT_ACCESS_TOKEN: "a-job-token" };
    const share = scratch();
    const { tasks } = recordsIn(share);
    const onStart = (_, { cancel }) => until(() => tasks("training").length > 0).then(() => cancel());
    const file = ".buildkite/monitored-training.yml";
    const { log } = await runBuild(projectOn(share), file, { source: "ui" }, { env, onStart });
    expect([await queue(), log]).toEqual(["RUNNING", expect.stringContaining("agent is stopping")]);
    await cluster.run("scancel", await cluster.run("squeue", "--noheader", "--format=%i"));
    await until(async () => (await queue()) === "");
  });

  test("under act, monitoredTraining follows a two-node training through a requeue, and then publishes", async () => {
    const share = scratch();
    const root = projectWith(
      monitoredTraining({
        runsOn: runner.selfHosted("login"),
        scheduler: { kind: "slurm", partition: "gpu" },
        workload: { nodes: 2, gpus: 4 },
        train: sh`exec srun --chdir ${share} python3 "$PWD/train.py"`,
        prepare: [sh`cp ${join(import.meta.dirname, "train.py")} .`],
        env: { GREETING: secrets("GREETING") },
        checkpoints: join(share, "out"),
        resumeArg: "--resume",
        timeLimit: "15s",
        onFinish: (checkpoint) => sh`echo Publishing ${checkpoint}`,
      }),
    );
    const result = await act(root, "workflow_dispatch", {
      labels: ["self-hosted", "login"],
      env: cluster.env,
      secrets: { GREETING: SECRET },
    });
    expect(result.jobs.train.lines, result.log).toContain(`Publishing ${share}/out/checkpoint-5000`);
    expect(result.log).toContain("Requeueing job");
    expect(result.log).not.toContain("Nothing of the training is on the cluster");
    expect(
      recordsIn(share)
        .tasks("start")
        .map(({ greeting }) => greeting),
    ).toEqual(Array(4).fill(SECRET));
  });
});

describe("on Kubernetes", () => {
  let cluster, kubelet;
  beforeAll(async () => {
    cluster = await startCluster("kubernetes");
    kubelet = await startKubelet(cluster.folder);
  });
  afterAll(async () => {
    await kubelet?.stop();
    await cluster?.stop();
  });
  const scheduler = (share) => ({ kind: "kubernetes", volume: { hostPath: share } });
  const open = (more) => lab(cluster, scheduler, { image: "registry.example/app:1", ...more });

  contract(open);

  test("a pod that pauses before its time limit is followed by another, and no Secret is left", async () => {
    const run = open({ time: "5m" });
    const monitor = { version: 1, resumeArg: "--resume", reserve: "290s", lane: { commandVariables: [] } };
    const { exitCode, stderr } = await run.job("run", { monitor });
    expect([exitCode, stderr]).toEqual([
      0,
      expect.stringMatching(/Training paused[^]*Submitting it again[^]*finished/),
    ]);
    expect(existsSync(join(run.share, "out/checkpoint-5000"))).toBe(true);
    expect((await apiOf(cluster.folder)("GET", "/api/v1/namespaces/default/secrets")).items).toEqual([]);
  });
});
