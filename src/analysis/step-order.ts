import { freeName } from "../common/names";
import { isPlainObject, toList } from "../common/objects";
import { type DataMap, isExpression } from "../expr/node";
import { allNodes, dependenciesOf, type Group, type PipelineNode } from "../model/nodes";
import { written } from "./describe";

export interface Dependency {
  readonly node: PipelineNode;
  readonly mayFail: boolean;
}

/** The order of a Buildkite pipeline: what each node waits for, by name or because of a wait or block step. */
export class StepOrder {
  readonly nodes: readonly PipelineNode[];
  private readonly ids = new Map<PipelineNode, string>();
  private readonly byKey: ReadonlyMap<string | undefined, PipelineNode>;
  private readonly implied = new Map<PipelineNode, readonly PipelineNode[]>();
  private readonly groups = new Map<PipelineNode, Group>();

  constructor(nodes: readonly PipelineNode[]) {
    this.nodes = allNodes(nodes);
    this.byKey = new Map(this.nodes.map((node) => [node.id, node]));
    const taken = new Set(this.byKey.keys());
    for (const node of this.nodes) {
      const id = node.id ?? freeName(labelOf(node), " ", (name) => taken.has(name));
      taken.add(id);
      this.ids.set(node, id);
    }
    this.noteOrder(nodes, undefined);
  }

  /** Its key, or else its label. */
  idOf(node: PipelineNode): string {
    return this.ids.get(node)!;
  }

  groupOf(node: PipelineNode): Group | undefined {
    return this.groups.get(node);
  }

  /** A step in a group also waits for what the group does. */
  dependenciesOf(node: PipelineNode): Dependency[] {
    const attributes = node.kind === "lane" ? {} : node.attributes;
    const mayFail = attributes.allow_dependency_failure === true || attributes.continue_on_failure === true;
    const named = [...dependenciesOf(node), ...toList(attributes.depends_on)].flatMap((entry) => {
      const { step, allow_failure: allowed } = isPlainObject(entry)
        ? (entry as DataMap)
        : { step: entry, allow_failure: false };
      const found = typeof step === "string" ? this.byKey.get(step) : undefined;
      return found ? [{ node: found, mayFail: mayFail || allowed === true }] : [];
    });
    const isExplicit = node.kind !== "wait" && (named.length > 0 || attributes.depends_on !== undefined);
    return [...named, ...(isExplicit ? [] : this.implied.get(node)!.map((before) => ({ node: before, mayFail })))];
  }

  private noteOrder(nodes: readonly PipelineNode[], group: Group | undefined): void {
    let [barrier, since]: PipelineNode[][] = [[], []];
    for (const node of nodes) {
      if (group) this.groups.set(node, group);
      if (node.kind === "group") this.noteOrder(node.nodes, node);
      const isBarrier = node.kind === "wait" || node.kind === "block";
      this.implied.set(node, isBarrier ? [...barrier!, ...since!] : barrier!);
      if (isBarrier) [barrier, since] = [[node], []];
      else since!.push(node);
    }
  }
}

function labelOf(node: PipelineNode): string {
  const { label, name, commands, [node.kind]: own } = node.kind === "lane" ? ({} as DataMap) : node.attributes;
  const words = [label, name, own, commands]
    .flat()
    .find((one) => one && (typeof one === "string" || isExpression(one)));
  return (
    written(words ?? "")
      .trim()
      .split("\n")[0]!
      .slice(0, 80) || node.kind
  );
}
