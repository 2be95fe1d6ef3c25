import { act, pullRequestEvent } from "../support/act";
import { FLEET_LABELS, mixedFleetSuite } from "../support/mixed-fleet-suite";

mixedFleetSuite(async (root, { env, fork }) => {
  // The jobs share one stand-in for Docker and one runner's name, so they take turns.
  const { jobs, log } = await act(root, "pull_request", {
    payload: pullRequestEvent({ fork }),
    labels: FLEET_LABELS,
    env,
    args: ["--concurrent-jobs", "1"],
  });
  return { passed: Object.keys(jobs).filter((id) => jobs[id].result === "success"), log };
});
