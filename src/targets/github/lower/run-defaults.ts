import { compact, nonEmpty } from "../../../common/objects";
import { type Lane, ownRunDefaults, runDefaults } from "../../../model/lane";
import { flattenSteps } from "../../../model/step";
import type { Workflow } from "./lower";

/** OpenSSF rejects the results of a workflow that has `defaults`. */
const SCORECARD = /^ossf\/scorecard-action@/i;

/** Leaves the workflow's `defaults` out where no script needs them, and gives them to the jobs where it may have none. */
export function withDefaultsWhereNeeded(workflow: Workflow): Workflow {
  if (workflow.imported || !nonEmpty(ownRunDefaults(workflow))) return workflow;
  const steps = workflow.nodes.flatMap((lane) => flattenSteps(lane.steps));
  const isScored = steps.some((step) => step.kind === "action" && SCORECARD.test(step.uses));
  if (workflow.nodes.some(hasScript) && !isScored) return workflow;
  const nodes = workflow.nodes.map((lane) =>
    hasScript(lane) ? { ...lane, github: { ...lane.github, defaults: { run: runDefaults(workflow, lane) } } } : lane,
  );
  return { ...workflow, github: compact({ ...workflow.github, defaults: undefined }), nodes };
}

function hasScript({ steps }: Lane): boolean {
  return flattenSteps(steps).some(({ kind }) => kind === "run");
}
