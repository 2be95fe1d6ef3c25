import { isDeepStrictEqual } from "node:util";
import { checksStatus } from "../../../expr/logic";
import { call, expression } from "../../../expr/node";
import { pinnedAction } from "../../../model/actions";
import { type Lane, runDefaults } from "../../../model/lane";
import { widenPermissions } from "../../../model/pipeline";
import { flattenSteps, type Step } from "../../../model/step";
import { RUNTIME_ROOT } from "../../output";
import type { Workflow } from "./lower";

const STAGING = ".lanewright-source";
const KEPT = '"$RUNNER_TEMP/lanewright"';

/** A local action has to be inside the workspace. Here neither `git clean` nor `git status` sees it. */
export const RUNTIME_ON_RUNNER = "./.git/lanewright";

const SET_ASIDE = `mv ${STAGING}/${RUNTIME_ROOT} ${KEPT} && rm -rf ${STAGING}`;
const PUT_IN_PLACE = `rm -rf .git/lanewright && mkdir -p .git && cp -R ${KEPT} .git/`;

/**
 * Fetches the runtime first and keeps it outside the workspace, so that it can be put back after a checkout has emptied that.
 * With no ref, checkout takes the commit that the workflow itself was read from, whatever the event.
 */
export function withRuntimeSteps(lane: Lane, workflow: Workflow): Lane {
  const first = lane.steps.findIndex(callsRuntime);
  if (first < 0) return lane;
  const { origin } = lane;
  const { shell = "bash", "working-directory": folder } = runDefaults(workflow, lane);
  const script = (name: string, ...lines: string[]): Step => ({
    kind: "run",
    origin,
    name,
    script: lines.join("\n"),
    ...(folder !== undefined && { workingDirectory: "." }),
    ...(shell !== "bash" && { shell: "bash" }),
  });

  let inPlace = !lane.steps.slice(0, first).some(mayEmptyWorkspace);
  const inputs = { path: STAGING, "sparse-checkout": RUNTIME_ROOT, "persist-credentials": false };
  const steps: Step[] = [
    { kind: "action", origin, name: "Fetch the Lanewright runtime", ...pinnedAction("actions/checkout"), with: inputs },
    script("Keep it out of the way", SET_ASIDE, ...(inPlace ? [PUT_IN_PLACE] : [])),
  ];
  for (const [place, step] of lane.steps.entries()) {
    if (callsRuntime(step) && !inPlace) {
      const afterFailure = lane.steps
        .slice(place)
        .some((later) => callsRuntime(later) && checksStatus(later.when?.$node));
      steps.push({
        ...script("Put the runtime in place", PUT_IN_PLACE),
        ...(afterFailure && { when: expression(call("always")) }),
      });
    }
    steps.push(step);
    inPlace = (inPlace || callsRuntime(step)) && !mayEmptyWorkspace(step);
  }

  const held = lane.permissions ?? workflow.permissions;
  const needed = held && widenPermissions(held, { contents: "read" });
  return { ...lane, permissions: isDeepStrictEqual(held, needed) ? lane.permissions : needed, steps };
}

function callsRuntime(step: Step): boolean {
  return step.kind === "parallel" ? step.steps.some(callsRuntime) : step.kind === "runtime";
}

function mayEmptyWorkspace(outer: Step): boolean {
  return flattenSteps([outer]).some((step) =>
    step.kind === "action"
      ? !/^(docker|astral-sh)\/|^actions\/(?!checkout)/.test(step.uses)
      : "script" in step && /(?<!docker |image |--)\b(rm|mv|find)\b/.test(JSON.stringify(step.script ?? "")),
  );
}
