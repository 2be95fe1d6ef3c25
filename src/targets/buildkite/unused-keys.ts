import { allNodes, lanesOf, type PipelineNode } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";

/**
 * A file of Buildkite's own steps may be one of several in a build, or be uploaded twice, and a build takes each key
 * once. So such a file has no key that lowering made up, unless a step waits for it.
 */
export function withoutUnusedKeys(lowered: readonly PipelineNode[], declared: Pipeline): readonly PipelineNode[] {
  const lanes = lanesOf(declared.nodes);
  if (declared.cost || lanes.some(({ standsInFor }) => !standsInFor)) return lowered;
  const named = allNodes(declared.nodes).filter((node) => node.kind !== "lane" || node.standsInFor?.length);
  const kept = new Set([...named.map(({ id }) => id), ...allNodes(lowered).flatMap(({ needs }) => needs)]);
  const prune = (node: PipelineNode): PipelineNode => {
    if (node.kind === "lane") return node;
    const id = kept.has(node.id) || kept.has(node.id?.replace(/-pr$/, "")) ? node.id : undefined;
    return node.kind === "group" ? { ...node, id, nodes: node.nodes.map(prune) } : { ...node, id };
  };
  return lowered.map(prune);
}
