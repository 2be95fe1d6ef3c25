import { runBuild } from "../support/buildkite-build";
import { gpuLaneSuite } from "../support/gpu-lane-suite";

gpuLaneSuite(async (root, { env, secrets, fork, cancelWhen }) => {
  const onStart = cancelWhen && ((_, { cancel }) => cancelWhen().then(cancel));
  const { jobs, log } = await runBuild(
    root,
    ".buildkite/gpu.yml",
    { pullRequest: { fork } },
    { env, secrets, onStart },
  );
  return { passed: jobs.train.state === "passed", log };
});
