import { isDeepStrictEqual } from "node:util";
import { conjuncts, knownTruth } from "../expr/logic";
import { LaneOrder } from "./lane-order";
import { allNodes, isBarrier, type PipelineNode } from "./nodes";
import { namedNeedsOf } from "./step-order";

/** The nodes for which `needs` holds back more than Buildkite's own `depends_on` does. */
export function stricterByNeeds(nodes: readonly PipelineNode[]): Set<PipelineNode> {
  return new Set([...inheritingConditions(nodes), ...passingBarriers(nodes)]);
}

/** Buildkite runs a step whose dependency was skipped, where `needs` skips it too. */
function inheritingConditions(nodes: readonly PipelineNode[]): PipelineNode[] {
  const order = new LaneOrder(nodes);
  const testsOf = (node: PipelineNode): unknown[] => {
    // A group's own filters also skip the step that fails for a fork, which those that need it rely on.
    const { if: text, if_changed: paths } = order.groupOf(node)?.attributes ?? {};
    const tests = conjuncts(order.conditionOf(node)).filter((test) => !knownTruth(test));
    return [...tests, text, paths].filter((test) => test !== undefined);
  };
  const lacksOne = (node: PipelineNode, needed: readonly PipelineNode[]): boolean => {
    const own = testsOf(node);
    return needed.flatMap(testsOf).some((test) => !own.some((one) => isDeepStrictEqual(one, test)));
  };
  return allNodes(nodes).filter((node) => lacksOne(node, allNodes(node.needs.flatMap((id) => order.nodeOf(id) ?? []))));
}

/** On Buildkite a step that names its dependencies passes the wait or block step above it, where `needs` waits for that too. */
export function passingBarriers(nodes: readonly PipelineNode[], isGroupPassing = false): PipelineNode[] {
  const passing: PipelineNode[] = [];
  // The last barrier, and what waits for it. Undefined where nothing stands in the way.
  let behind: Set<string | undefined> | undefined = isGroupPassing ? new Set() : undefined;
  for (const node of nodes) {
    const given = node.kind === "lane" ? undefined : node.attributes.depends_on;
    const namesAny = node.needs.length > 0 || given !== undefined;
    const waits = !behind || !namesAny || namedNeedsOf(node).some(({ key }) => behind?.has(key));
    if (!waits && node.needs.length > 0) passing.push(node);
    if (node.kind === "group") passing.push(...passingBarriers(node.nodes, !waits));
    if (isBarrier(node)) behind = new Set([node.id]);
    else if (waits && !isGroupPassing) for (const { id } of allNodes([node])) behind?.add(id);
  }
  return passing;
}
