import { isDeepStrictEqual } from "node:util";
import { allOf, assuming, checksStatus, conjuncts, negate, TRUE } from "../../../expr/logic";
import { uniqueBy } from "../../../common/objects";
import type { Node } from "../../../expr/node";
import { inOrder } from "../../../model/in-order";
import type { LaneOrder } from "../../../model/lane-order";
import { allNodes, type BuildkiteStep, doesWork, isStandIn, type PipelineNode } from "../../../model/nodes";
import type { Pipeline } from "../../../model/pipeline";
import { StepOrder } from "../../../model/step-order";
import type { Gate } from "./gates";
import { conditionOf } from "./lane";

/**
 * Buildkite counts a step that is kept from a fork as passed, and a wait or block step may be skipped with it. So all
 * work that comes after such a step is skipped too, in just the builds where another step fails in its place.
 */
export function skippingAfterHeld(
  { nodes, selection }: Pipeline,
  laneOrder: LaneOrder,
  gateOf: (node: PipelineNode) => Gate,
): (node: PipelineNode, step: BuildkiteStep) => BuildkiteStep {
  // A selection decides later whether that step runs.
  if (selection || !allNodes(nodes).some(standInOf)) return (_, step) => step;
  const order = new StepOrder(nodes);
  const before = (node: PipelineNode): PipelineNode[] => {
    const group = order.groupOf(node);
    const direct = [node, group ?? []].flat().flatMap((one) => order.dependenciesOf(one));
    return allNodes(direct.map((need) => need.node));
  };
  const failsWhen = (node: PipelineNode): Node[] => {
    const standIn = laneOrder.nodeOf(standInOf(node) ?? "");
    const gate = standIn && gateOf(standIn);
    return gate && !gate.paths && !gate.skipsLate ? [gate.atUpload] : [];
  };
  const stopsOf = collecting(before, failsWhen);
  // `needs` has passed these on already.
  const inheritedBy = collecting((node) => laneOrder.requiredBy(node), failsWhen);

  return (node, step) => {
    // Buildkite takes no condition beside branches.
    if (!doesWork(node) || reportsOnOthers(node) || step.attributes.branches !== undefined) return step;
    const inherited = inheritedBy(node);
    // A short condition may make a longer one needless.
    const stops = stopsOf(node)
      .filter((stop) => !inherited.some((one) => isDeepStrictEqual(one, stop)))
      .toSorted((one, other) => conjuncts(one).length - conjuncts(other).length);
    let condition = step.when?.$node ?? TRUE;
    for (const stop of stops) condition = allOf(condition, assuming(negate(stop), conjuncts(condition)));
    return stops.length > 0 ? { ...step, when: conditionOf(condition) } : step;
  };
}

/** Gives a node the distinct conditions of all that are before it, however far. */
function collecting(
  before: (node: PipelineNode) => PipelineNode[],
  conditionsOf: (node: PipelineNode) => Node[],
): (node: PipelineNode) => Node[] {
  const collect = inOrder<PipelineNode, Node[]>({
    needsOf: before,
    meanwhile: () => [],
    work(node): Node[] {
      const all = before(node).flatMap((one) => [...conditionsOf(one), ...collect(one)]);
      return uniqueBy(all, (condition) => JSON.stringify(condition));
    },
  });
  return collect;
}

function standInOf(node: PipelineNode): string | undefined {
  return node.kind === "group" ? undefined : node.heldBack?.standIn;
}

function reportsOnOthers(node: PipelineNode): boolean {
  return isStandIn(node) || (node.kind === "lane" && checksStatus(node.when?.$node));
}
