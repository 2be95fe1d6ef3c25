import { resultIs } from "../expr/facts";
import { allOf, assuming, checksStatus, knownTruth, negate } from "../expr/logic";
import { call, type Node } from "../expr/node";
import { allNodes, dependenciesOf, doesWork, type Group, isStandIn, type PipelineNode } from "./nodes";

/** What `needs` and `when` come to. As on GitHub, a group's are its members', and to need a group is to need each lane in it. */
export class LaneOrder {
  private readonly byId: ReadonlyMap<string | undefined, PipelineNode>;
  private readonly groups = new Map<PipelineNode, Group>();

  constructor(nodes: readonly PipelineNode[]) {
    const all = allNodes(nodes);
    this.byId = new Map(all.map((node) => [node.id, node]));
    for (const node of all) if (node.kind === "group") for (const member of node.nodes) this.groups.set(member, node);
  }

  nodeOf(id: string): PipelineNode | undefined {
    return this.byId.get(id);
  }

  groupOf(node: PipelineNode): Group | undefined {
    return this.groups.get(node);
  }

  neededBy(node: PipelineNode): PipelineNode[] {
    const group = this.groups.get(node);
    return [...(group ? dependenciesOf(group) : []), ...dependenciesOf(node)]
      .flatMap((id) => this.byId.get(id) ?? [])
      .flatMap((needed) => (needed.kind === "group" ? membersOf(needed) : [needed]));
  }

  conditionOf(node: PipelineNode): Node {
    return allOf(node.when?.$node, this.groups.get(node)?.when?.$node);
  }

  /** Those that it is skipped without: all, unless its condition asks about their status and can do without one. */
  requiredBy(node: PipelineNode): PipelineNode[] {
    const condition = this.conditionOf(node);
    if (!checksStatus(condition)) return this.neededBy(node);
    return this.neededBy(node).filter(({ id = "" }) => {
      const failed = [negate(call("success")), negate(resultIs(id, "success"))];
      return knownTruth(assuming(condition, failed)) === false;
    });
  }
}

/** What needing a group means. A lane that fails in the place of others is skipped whenever they run. */
export function membersOf({ nodes }: Group): PipelineNode[] {
  return nodes.filter((node) => doesWork(node) && !isStandIn(node));
}
