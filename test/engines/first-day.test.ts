import { allGreen, checkout, gate, lane, manual, monitor, pipeline, runner, sh } from "lanewright";
import { afterAll, beforeAll, expect, test } from "vitest";
import { act } from "../support/act";
import { runBuild } from "../support/buildkite-build";
import { scratch } from "../support/cli";
import { projectWith } from "../support/project";
import { startCluster } from "./gate/clusters/start";

let slurm;
beforeAll(async () => void (slurm = await startCluster("slurm")));
afterAll(() => slurm?.stop());

const TRAIN = `for step in 1 2 3; do echo "{\\"step\\": $step, \\"loss\\": 0.$((9 - step))}"; done\n`;

function project() {
  const runsOn = runner.selfHosted("login-node");
  const storage = scratch();
  const tests = gate("kernels", {
    scheduler: { kind: "slurm", partition: "gpu" },
    storage,
    legs: { cuda: { command: sh`test -n "$CUDA_VISIBLE_DEVICES"`, duration: "2m" } },
  });
  const test = lane("test", { runsOn, timeout: tests.timeout, steps: [checkout(), tests.run()] });
  const training = monitor(sh`bash train.sh`);
  const train = lane("train", {
    runsOn,
    needs: [test],
    steps: [checkout(), training, sh`echo "Training ${training.outputs.outcome}"`],
  });
  return projectWith(
    pipeline("nightly", { on: [manual()], lanes: [test, train, allGreen()], targets: ["github", "buildkite"] }),
    { "train.sh": TRAIN },
  );
}

test("one pipeline with a gate on Slurm and a monitored training step passes under act", async () => {
  const { exitCode, jobs, log } = await act(project(), "workflow_dispatch", { labels: ["login-node"], env: slurm.env });
  expect([exitCode, jobs.train?.lines.at(-1), jobs["all-green"].result], log).toEqual([
    0,
    "Training finished",
    "success",
  ]);
});

test("and as a Buildkite build", async () => {
  const { ran, failed, log } = await runBuild(
    project(),
    ".buildkite/nightly.yml",
    { source: "ui" },
    { env: slurm.env },
  );
  expect([ran, failed, log.includes("Training finished")], log).toEqual([["test", "train", "all-green"], [], true]);
});
