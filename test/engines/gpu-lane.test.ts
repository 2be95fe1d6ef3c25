import { act } from "../support/act";
import { gpuLaneSuite } from "../support/gpu-lane-suite";

gpuLaneSuite(async (root, { env, secrets, fork, cancelWhen }) => {
  const payload = {
    action: "opened",
    pull_request: {
      number: 7,
      base: { ref: "main" },
      head: { ref: "topic", repo: { full_name: fork ? "outsider/models" : "acme/models" } },
    },
  };
  const onStart = cancelWhen && (({ cancel }) => cancelWhen().then(cancel));
  const { jobs, log } = await act(root, "pull_request", { payload, labels: ["gpu"], env, secrets, onStart });
  return { passed: jobs.train.result === "success", log };
});
