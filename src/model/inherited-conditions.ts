import { isDeepStrictEqual } from "node:util";
import { conjuncts } from "../expr/logic";
import type { Node } from "../expr/node";
import { allNodes, type PipelineNode } from "./nodes";

/**
 * Buildkite runs a step whose dependency was skipped, where `needs` skips it too. This gives the nodes for which the
 * two differ: those that need one with a condition which they lack.
 */
export function skippedOnlyByNeeds(nodes: readonly PipelineNode[]): Set<PipelineNode> {
  const all = allNodes(nodes);
  const byId = new Map(all.map((node) => [node.id, node]));
  const groups = new Map(all.flatMap((node) => (node.kind === "group" ? node.nodes.map((one) => [one, node]) : [])));
  const testsOf = (node: PipelineNode): Node[] =>
    [node.when, groups.get(node)?.when].flatMap((when) => (when ? conjuncts(when.$node) : []));
  const differs = (node: PipelineNode): boolean => {
    const own = testsOf(node);
    const needed = allNodes(node.needs.flatMap((id) => byId.get(id) ?? []));
    return needed.flatMap(testsOf).some((test) => !own.some((one) => isDeepStrictEqual(one, test)));
  };
  return new Set(all.filter(differs));
}
