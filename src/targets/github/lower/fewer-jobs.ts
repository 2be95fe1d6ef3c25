import { isDeepStrictEqual } from "node:util";
import { compact } from "../../../common/objects";
import { outputOf, resultIs } from "../../../expr/facts";
import { allOf, anyOf, checksStatus, negate } from "../../../expr/logic";
import { call, compare, conditional, expression, literal, type Node, nodeOf, type Value } from "../../../expr/node";
import type { Lane } from "../../../model/lane";
import { widenPermissions } from "../../../model/permissions";
import { isFirstJob, wholeFilterOf } from "../../../model/plan/changes";
import type { Step } from "../../../model/step";
import type { Workflow } from "./lower";
import { decidesAlone, narrow } from "./narrow";
import { RELAY_PERMISSIONS } from "../../../runtime/verdict/spec";
import { pullRequestStep } from "./relay";

// Each job waits for a runner, is billed for a minute at least, and takes a line on the pull request.

const COST_STEP_MINUTES = 2;

/** The job that looks at the changes runs just when the relay does not. So it does both, under either's name. */
export function withRelayInFirstJob(workflow: Workflow): Workflow {
  const first = workflow.nodes.find(isFirstJob);
  const [relay, ...rivals] = workflow.nodes.filter(({ relays }) => relays);
  // The comment bot knows a run that tests nothing by its skipped first job.
  if (!first || !relay?.relays || rivals.length > 0 || workflow.commands?.holdsLanes) return workflow;
  const { when: isIdle, name } = relay.relays;
  const isTesting = negate(isIdle);
  if (!isDeepStrictEqual(first.when?.$node, isTesting)) return workflow;

  const either = (idle: Value = "", testing: Value = ""): Value =>
    expression(conditional(isIdle, nodeOf(idle), nodeOf(testing)));
  const both: Lane = {
    ...first,
    comment: `In a run that tests nothing, this is ${name}, and looks up the verdict of the run that tested the commit.`,
    relays: relay.relays,
    name: either(name, first.id),
    when: undefined,
    timeoutMinutes: either(relay.timeoutMinutes, first.timeoutMinutes),
    permissions: widenPermissions(first.permissions ?? {}, RELAY_PERMISSIONS),
    steps: [...onlyWhen(isTesting, first.steps), ...onlyWhen(isIdle, relay.steps)],
  };
  const nodes = workflow.nodes.flatMap((lane) => {
    if (lane === first) return both;
    if (lane === relay) return [];
    if (lane.role === "all-green") return { ...lane, needs: lane.needs.filter((id) => id !== relay.id) };
    // These were skipped with the first job. The rest ask for themselves, or need one that is skipped.
    const followsFirst = !decidesAlone(lane) && lane.needs.every((id) => id === first.id);
    return followsFirst ? narrow(lane, isTesting) : lane;
  });
  return { ...workflow, nodes };
}

/** The all-green job fails for want of approval itself, in place of the lanes that would. */
export function withApprovalsAsSteps(workflow: Workflow): Workflow {
  return intoAllGreen(
    workflow,
    ({ standsInFor, when }) => standsInFor !== undefined && !checksStatus(when?.$node),
    (watcher, approval) => ({ ...watcher, steps: [...watcher.steps, ...asFailingSteps(approval)] }),
  );
}

/** The all-green job reports the cost too, in steps that follow its verdict and cannot change it. */
export function withCostAsSteps(workflow: Workflow): Workflow {
  return intoAllGreen(workflow, ({ role }) => role === "cost", withCostSteps);
}

/** A skipped job counts as passed, which is the right verdict when no file that the workflow is for has changed. */
export function skippingWhenIrrelevant(workflow: Workflow): Workflow {
  const whole = wholeFilterOf(workflow.nodes);
  // The comment bot reads the all-green job's own verdict.
  if (!whole || workflow.commands?.holdsLanes) return workflow;
  const isRelevant = compare(outputOf(whole.job, whole.output), "!=", literal("false"));
  const relayed = workflow.nodes.find(({ relays }) => relays)?.relays;
  const nodes = workflow.nodes.map((lane) => {
    if (lane.role === "all-green") return narrow(lane, anyOf(isRelevant, relayed?.when));
    return lane.id === whole.job && relayed
      ? { ...lane, steps: [...lane.steps, pullRequestStep(lane, workflow)] }
      : lane;
  });
  return { ...workflow, nodes };
}

/** Merges the `wanted` jobs into the all-green one, where that has their runner and waits for all that they do. */
function intoAllGreen(
  workflow: Workflow,
  wanted: (lane: Lane) => boolean,
  merge: (watcher: Lane, lane: Lane) => Lane,
): Workflow {
  const [watcher, ...rivals] = workflow.nodes.filter(({ role }) => role === "all-green");
  if (!watcher || rivals.length > 0) return workflow;
  const fits = ({ needs, routes }: Lane): boolean =>
    needs.every((id) => watcher.needs.includes(id)) && isDeepStrictEqual(routes, watcher.routes);
  const merged = workflow.nodes.filter((lane) => wanted(lane) && fits(lane));
  if (merged.length === 0) return workflow;
  const gone = new Set(merged.map(({ id }) => id));
  const nodes = workflow.nodes
    .filter(({ id }) => !gone.has(id))
    .map((lane) => (lane === watcher ? merged.reduce(merge, lane) : lane))
    .map((lane) => ({ ...lane, needs: lane.needs.filter((id) => !gone.has(id)) }));
  return { ...workflow, nodes };
}

function asFailingSteps({ needs, when, steps }: Lane): Step[] {
  const succeeded = needs.map((id) => resultIs(id, "success"));
  return onlyWhen(allOf(...succeeded, when?.$node), steps);
}

function onlyWhen(condition: Node, steps: readonly Step[]): Step[] {
  return steps.map((step) => ({ ...step, when: expression(condition) }));
}

function withCostSteps(watcher: Lane, cost: Lane): Lane {
  const when = cost.when ?? expression(call("always"));
  const steps = cost.steps.map((step) => ({ ...step, when, continueOnError: true, timeoutMinutes: COST_STEP_MINUTES }));
  const { timeoutMinutes: limit } = watcher;
  return compact({
    ...watcher,
    permissions: widenPermissions(watcher.permissions ?? {}, { actions: "read", contents: "read" }),
    timeoutMinutes: typeof limit === "number" ? limit + steps.length * COST_STEP_MINUTES : limit,
    steps: [...watcher.steps, ...steps],
  });
}
