import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import {
  checkout,
  docker,
  lane,
  manual,
  monitor,
  monitoredTraining,
  pipeline,
  runner,
  sh,
  text,
  vars,
} from "lanewright";
import { render, renderFiles } from "lanewright/testing";
import { expect, test } from "vitest";
import { toMilliseconds } from "../../src/common/duration";
import { settingsOf } from "../../src/runtime/monitor/settings";
import { findProcess } from "../../src/runtime/monitor/process/table";
import { trainingScript, until } from "../runtime/monitor/harness";
import { runBuild } from "../support/buildkite-build";
import { scratch } from "../support/cli";
import { dockerStandIn } from "../support/docker-stand-in";
import { jsonLines, read } from "../support/files";
import { projectWith } from "../support/project";
import { specOf } from "../support/specs";

const box = runner.selfHosted("box");
const withStep = (step, options = {}) =>
  pipeline("p", {
    on: [manual()],
    targets: ["github", "buildkite"],
    lanes: [lane("a", { runsOn: box, steps: [step].flat(), ...options })],
  });
const train = sh`python train.py`;

test.each([
  ["cannot relaunch any other step", monitor(checkout())],
  ['Put "$@"', monitor(sh`python train.py | tee log`, { checkpoints: "/c", resumeArg: "--resume" })],
  ["resumeArg needs checkpoints", monitor(train, { resumeArg: "--resume" })],
  ["not a URL. Mount the bucket", monitor(train, { checkpoints: "s3://bucket/run" })],
  ["must be a path, not a URL", monitor(train, { checkpoints: text`gs://${vars("BUCKET")}/run` })],
  ['Did you mean "checkpoints"', monitor(train, { checkpoint: "/c" })],
  ["stays out of the YAML", monitor(train, { webhook: "https://example.test/hook" })],
  ["needs a group named step or loss", monitor(train, { pattern: /tick (\d+)/ })],
  ["cannot resume a diverged run", monitor(train, { on: { diverged: "resume" } })],
  ["leaves no time", monitor(train, { reserve: "2h" })],
  ["give when to the monitor's own step", monitor(train.with({ when: false }))],
  ["give timeLimit", monitor(train), { timeout: vars("MINUTES") }],
])("synth says: %s", (message, step, options) => {
  expect(() => render(withStep(step, options), "github")).toThrow(message);
});

test("a ready pipeline refuses checkpoints that the next job would not find", () => {
  expect(() => render(monitoredTraining({ runsOn: box, train, checkpoints: "out" }), "github")).toThrow(
    "an absolute path",
  );
});

test("each monitor of a lane is paused before the lane's timeout, counted from the lane's start", () => {
  const files = renderFiles(
    withStep([monitor(train), monitor(train, { reserve: "1m" })], { timeout: "20m" }),
    "github",
  );
  const specs = ["a-monitor", "a-monitor-2"].map((name) => specOf(files, `p/${name}`));
  const env = { LANEWRIGHT_LANE_STARTED: `${Date.now() / 1000 - 5 * 60}` };
  expect(specs.map((spec) => Math.round(settingsOf(spec, { env, platform: "github" }).timeLimitMs / 60_000))).toEqual([
    10, 14,
  ]);
});

test("a timeLimit beyond the step's own timeout does not let the step be killed", () => {
  const files = renderFiles(withStep(monitor(train, { timeLimit: "50m" }).with({ timeout: "40m" })), "github");
  expect(toMilliseconds(specOf(files, "p/a-monitor").timeLimit)).toBe(30 * 60_000);
});

/** The generated Buildkite pipeline, played in real bash with the training in a stand-in container. */
function containerBuild(plan) {
  const share = scratch();
  const daemon = dockerStandIn();
  const training = docker.run("python:3", sh`${process.execPath} ${trainingScript} ${JSON.stringify(plan)}`);
  const root = projectWith(
    monitoredTraining({
      runsOn: box,
      train: training.with({ workingDirectory: share }),
      checkpoints: join(share, "out"),
      resumeArg: "--resume",
      backoff: "0s",
      onFinish: (checkpoint) => sh`echo Publishing ${checkpoint}`,
    }),
  );
  const env = { PATH: daemon.bin + delimiter + process.env.PATH };
  return {
    share,
    play: (onStart) => runBuild(root, ".buildkite/monitored-training.yml", { source: "ui" }, { env, onStart }),
    calls: () =>
      daemon
        .calls("")
        .map(({ argv }) => argv.join(" "))
        .join("\n"),
    launches: () => jsonLines(read(share, "launches.jsonl")),
  };
}

test("on Buildkite a container is stopped by a cancel, resumed by the next build, and finished once", async () => {
  const { share, play, calls, launches } = containerBuild([
    { at: 21, do: "hang" },
    { at: 35, do: "kill" },
  ]);
  const cancelled = await play(async (_, { cancel }) => {
    await until(() => existsSync(join(share, "out/checkpoint-20/trainer_state.json")));
    cancel();
  });
  expect(cancelled.failed).toEqual(["train"]);
  expect(calls()).toMatch(/^stop -t \d+ [\da-f]{64}$/m);
  expect(calls()).toContain(`--volume ${share}/out:${share}/out`);

  const resumed = await play();
  expect(resumed.log).toContain(`Publishing ${share}/out/checkpoint-50`);
  expect(resumed.annotations).toMatch(/killed.*Resumed from `checkpoint-30`/);
  expect(launches().map(({ args }) => args.join(" "))).toEqual([
    "",
    ...[20, 30].map((step) => `--resume ${share}/out/checkpoint-${step}`),
  ]);
  expect(launches().flatMap(({ pids }) => pids.filter(findProcess))).toEqual([]);

  const again = await play();
  expect([again.failed, launches().length]).toEqual([[], 3]);
  expect(again.log).not.toContain("Publishing");
});

test("runs of a ready pipeline wait in line, and none displaces another", () => {
  expect(render(monitoredTraining({ runsOn: box, train, checkpoints: "/c" }), "github")).toContain("queue: max");
});

test("a last step that failed is run by later jobs until it passes", async () => {
  const share = scratch();
  const root = projectWith(
    monitoredTraining({
      runsOn: box,
      train: sh`${process.execPath} ${trainingScript} '[]'`.with({ workingDirectory: share }),
      checkpoints: join(share, "out"),
      onFinish: () => sh`echo try >> tries; [ "$(wc -l < tries)" -gt 1 ]`.with({ workingDirectory: share }),
    }),
  );
  const play = async () => (await runBuild(root, ".buildkite/monitored-training.yml", { source: "ui" })).failed;
  expect([await play(), await play(), await play()]).toEqual([["train"], [], []]);
  expect(readFileSync(join(share, "tries"), "utf8")).toBe("try\ntry\n");
});

test("monitoredTraining hands allowEarlyStop to the monitor", () => {
  const training = monitoredTraining({ runsOn: box, train, checkpoints: "/c", allowEarlyStop: true });
  expect(JSON.stringify(renderFiles(training, "github"))).toMatch(/allowEarlyStop\\": ?true/);
});
