import { join } from "node:path";
import { monitoredTraining, runner, sh } from "lanewright";
import { expect, test } from "vitest";
import { trainingScript } from "../runtime/monitor/harness";
import { act } from "../support/act";
import { scratch } from "../support/cli";
import { gpuStandIn } from "../support/gpu-stand-ins";
import { projectWith } from "../support/project";

test("under act a training is paused in one run, and the next resumes it, survives a kill and finishes", async () => {
  const share = scratch();
  const plan = JSON.stringify([
    { at: 21, do: "hang" },
    { at: 35, do: "kill" },
  ]);
  const root = projectWith(
    monitoredTraining({
      runsOn: runner.gpu("gpu", { vendor: "nvidia", gpus: 2 }),
      train: sh`${process.execPath} ${trainingScript} ${plan}`.with({ workingDirectory: share }),
      checkpoints: join(share, "out"),
      resumeArg: "--resume",
      timeout: "1m",
      reserve: "45s",
      onFinish: (checkpoint) => sh`echo Publishing ${checkpoint}`,
    }),
  );
  const run = () =>
    act(root, "workflow_dispatch", { labels: ["self-hosted", "gpu"], env: { PATH: gpuStandIn("nvidia").env.PATH } });

  const first = await run();
  expect(first).toMatchObject({ exitCode: 0 });
  expect(first.log).toContain(`The next run resumes from ${share}/out/checkpoint-20`);
  expect(first.jobs.train.lines.join()).not.toContain("Publishing");

  const second = await run();
  expect(second).toMatchObject({ exitCode: 0 });
  expect(second.jobs.train.lines).toContain(`Publishing ${share}/out/checkpoint-50`);
});
