import { isDeepStrictEqual } from "node:util";
import { pinnedAction } from "../../../model/actions";
import type { Lane } from "../../../model/lane";
import { widenPermissions } from "../../../model/pipeline";
import { flattenSteps, type Step } from "../../../model/step";
import { RUNTIME_ROOT } from "../../output";
import type { Workflow } from "./lower";

const STAGING = ".lanewright-source";

/** Beside the workspace, where no checkout cleans. A local action's path has to start with "./". */
export const RUNTIME_ON_RUNNER = `./../${RUNTIME_ROOT}`;

/** With no ref, checkout takes the commit that the workflow itself was read from, whatever the event. */
export function withRuntimeSteps(lane: Lane, workflow: Workflow): Lane {
  if (!flattenSteps(lane.steps).some(({ kind }) => kind === "runtime")) return lane;
  const { origin } = lane;
  const defaults = JSON.stringify([workflow.github?.defaults, lane.github?.defaults]);
  const changesFolder = defaults.includes("working-directory");
  const usesBash = !/"shell":(?!"bash")/.test(defaults);
  const fetch: Step[] = [
    { kind: "action", origin, name: "Fetch the Lanewright runtime", ...pinnedAction("actions/checkout"), with: { path: STAGING, "sparse-checkout": RUNTIME_ROOT, "persist-credentials": false } },
    {
      kind: "run",
      origin,
      name: "Move it out of the workspace",
      script: `rm -rf ../${RUNTIME_ROOT} && mv ${STAGING}/${RUNTIME_ROOT} .. && rm -rf ${STAGING}`,
      ...(changesFolder && { workingDirectory: "." }),
      ...(!usesBash && { shell: "bash" }),
    },
  ];
  const held = lane.permissions ?? workflow.permissions;
  const needed = widenPermissions(held, { contents: "read" });
  return { ...lane, permissions: isDeepStrictEqual(held, needed) ? lane.permissions : needed, steps: [...fetch, ...lane.steps] };
}
