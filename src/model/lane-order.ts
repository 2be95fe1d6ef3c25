import { allOf, checksStatus } from "../expr/logic";
import type { Node } from "../expr/node";
import { allNodes, dependenciesOf, doesWork, type Group, type PipelineNode } from "./nodes";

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
      .flatMap((needed) => (needed.kind === "group" ? needed.nodes.filter(doesWork) : [needed]));
  }

  conditionOf(node: PipelineNode): Node {
    return allOf(node.when?.$node, this.groups.get(node)?.when?.$node);
  }

  /** Those that it is skipped without. None if its condition asks about their status itself. */
  requiredBy(node: PipelineNode): PipelineNode[] {
    return checksStatus(this.conditionOf(node)) ? [] : this.neededBy(node);
  }
}
