import { checkout, lane, pipeline, pullRequest, push, runner, schedule, sh } from "lanewright";

const cpu = runner.selfHosted("cpu");
const h100 = runner.gpu("h100", { vendor: "nvidia", gpus: 1 });

const image = lane("image", { runsOn: cpu, steps: [checkout(), sh`make image`] });

// The pipeline that the comments of ci-commands.ts start.
export default pipeline("engine-tests", {
  targets: ["buildkite"],
  on: [pullRequest(), push({ branches: ["main"] }), schedule("0 3 * * *")],
  selection: {
    runsOn: cpu,
    runAllPaths: ["Dockerfile", "requirements/**"],
    ignorePaths: ["docs/**", "**.md"],
    nightlyLabels: ["ready-run-all-tests"],
  },
  lanes: [
    image,
    lane("kernels", { runsOn: h100, needs: [image], paths: ["csrc/**"], steps: [checkout(), sh`make test-kernels`] }),
    lane("models", {
      runsOn: h100,
      needs: [image],
      paths: ["engine/**", "tests/models/**"],
      buildkite: { parallelism: 4 },
      steps: [checkout(), sh`make test-models SHARD="$BUILDKITE_PARALLEL_JOB/$BUILDKITE_PARALLEL_JOB_COUNT"`],
    }),
    lane("accuracy", {
      runsOn: h100,
      needs: [image],
      optional: true,
      timeout: "3h",
      steps: [checkout(), sh`make evaluate`],
    }),
  ],
});
