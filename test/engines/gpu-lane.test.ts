import { act, pullRequestEvent } from "../support/act";
import { gpuLaneSuite } from "../support/gpu-lane-suite";

gpuLaneSuite(async (root, { env, secrets, fork, cancelWhen }) => {
  const payload = pullRequestEvent({ fork });
  const onStart = cancelWhen && (({ cancel }) => cancelWhen().then(cancel));
  const { jobs, log } = await act(root, "pull_request", { payload, labels: ["gpu"], env, secrets, onStart });
  return { passed: jobs.train.result === "success", log };
});
