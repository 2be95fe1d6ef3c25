import { isDeepStrictEqual } from "node:util";
import type { Report } from "../../../diagnostics/problem";
import { withTextAsWritten } from "../../../expr/github/print";
import { assuming, negate } from "../../../expr/logic";
import { type Node, ref } from "../../../expr/node";
import { mapExpressions, rewriteExpressions, someNode } from "../../../expr/walk";
import { isFor } from "../../../model/declared";
import type { Lane } from "../../../model/lane";
import { lanesOf, mapLanes, nodesFor } from "../../../model/nodes";
import type { Pipeline } from "../../../model/pipeline";
import type { Trigger } from "../../../model/trigger";
import { withAllGreenSteps } from "../../all-green";
import { withCostLane } from "../../cost";
import { withRetriedScripts } from "../../retry";
import { withSecretNames } from "../../secret-names";
import { withGuardedScripts } from "./guard";
import { holdLanes, withoutStandIns } from "./held";
import { toJobs } from "./jobs";
import { filterPathsOnLanes } from "./paths";
import { handlePullRequestEvents } from "./pull-request-events";
import { withRuntimeSteps } from "./runtime";
import { skippingWhenIrrelevant, withApprovalsAsSteps, withCostAsSteps, withRelayInFirstJob } from "./fewer-jobs";

/** A pipeline of jobs alone, which says in GitHub's own terms all that the portable one means. */
export interface Workflow extends Pipeline {
  readonly nodes: readonly Lane[];
}

export function lowerForGithub(pipeline: Pipeline, report: Report): Workflow {
  const workflow = lowerLanes(pipeline, report);
  const lowered = withCostAsSteps({
    ...workflow,
    nodes: workflow.nodes.map((lane) => withGuardedScripts(withRuntimeSteps(lane, workflow), workflow, report)),
  });
  return pipeline.imported ? mapExpressions(lowered, withTextAsWritten) : lowered;
}

export function lowerLanes(pipeline: Pipeline, report: Report): Workflow {
  // The labels that a priority asks about must start no run here.
  const own = mapLanes(nodesFor("github", withoutCommands(pipeline)), withoutPriority);
  const nodes = withRetriedScripts(own, pipeline, report);
  const jobs = toJobs(nodes, report, pipeline.imported);
  const plain = {
    ...pipeline,
    triggers: pipeline.triggers.filter(isFor("github")).map(readOutputsFromJobs),
    nodes: lanesOf(withCostLane(withoutStandIns(jobs, pipeline.commands), pipeline, "github")),
  };
  // An imported workflow keeps its own triggers. The other passes act only on what its user has added since.
  const filtered = pipeline.imported
    ? filterPathsOnLanes(plain, report)
    : holdLanes(handlePullRequestEvents(filterPathsOnLanes(plain, report), report));
  const workflow = skippingWhenIrrelevant(withApprovalsAsSteps(withRelayInFirstJob(filtered)));
  return {
    ...workflow,
    nodes: lanesOf(withAllGreenSteps(workflow.nodes)).map((lane) => withSecretNames(lane, workflow)),
  };
}

/** Where the bot starts Buildkite's builds alone, its variable would be the repository's and would let every fork in. */
function withoutCommands({ nodes, selection, commands }: Pipeline): Pipeline["nodes"] {
  if (!selection || commands?.holdsLanes) return nodes;
  const uncommanded = negate(selection.commanded);
  const asks = (node: Node): boolean =>
    [selection.commanded, uncommanded].some((test) => isDeepStrictEqual(node, test));
  return mapExpressions(nodes, (root) => (someNode(root, asks) ? assuming(root, [uncommanded]) : root));
}

/** A lane's outputs are under `needs` everywhere but here. */
function readOutputsFromJobs(trigger: Trigger): Trigger {
  if (!trigger.outputs) return trigger;
  const outputs = rewriteExpressions(trigger.outputs, (node) =>
    node.kind === "ref" && node.path[0] === "needs" ? ref("jobs", ...node.path.slice(1)) : node,
  );
  return { ...trigger, outputs };
}

function withoutPriority(lane: Lane): Lane {
  return lane.priority === undefined ? lane : { ...lane, priority: undefined };
}
