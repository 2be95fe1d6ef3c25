import { namePool } from "../expr/names";
import { toList } from "../common/objects";
import { type DataMap, isDataMap, isExpression } from "../expr/node";
import { allNodes, dependenciesOf, type Group, isBarrier, keyOf, type PipelineNode } from "./nodes";
import { written } from "./describe";
import { isOn } from "./step-work";

export interface Dependency {
  readonly node: PipelineNode;
  readonly mayFail: boolean;
}

interface NamedNeed {
  readonly key: string;
  readonly mayFail: boolean;
}

/** The order of a Buildkite pipeline: what each node waits for, by name or because of a wait or block step. */
export class StepOrder {
  readonly nodes: readonly PipelineNode[];
  private readonly ids = new Map<PipelineNode, string>();
  private readonly byId = new Map<string, PipelineNode>();
  private readonly byKey: ReadonlyMap<string | undefined, PipelineNode>;
  private readonly implied = new Map<PipelineNode, readonly PipelineNode[]>();
  private readonly groups = new Map<PipelineNode, Group>();

  constructor(nodes: readonly PipelineNode[]) {
    this.nodes = allNodes(nodes);
    this.byKey = new Map(this.nodes.map((node) => [keyOf(node), node]));
    const freeId = namePool(" ", this.byKey.keys());
    for (const node of this.nodes) {
      const id = keyOf(node) ?? freeId(labelOf(node));
      this.ids.set(node, id);
      this.byId.set(id, node);
    }
    this.noteOrder(nodes, undefined);
  }

  /** Its key, or else its label. */
  idOf(node: PipelineNode): string {
    return this.ids.get(node) ?? labelOf(node);
  }

  nodeOf(id: string): PipelineNode | undefined {
    return this.byId.get(id);
  }

  groupOf(node: PipelineNode): Group | undefined {
    return this.groups.get(node);
  }

  /** What it names, or else what the wait and block steps put before it. Its group's are not among them. */
  dependenciesOf(node: PipelineNode): Dependency[] {
    const named = namedNeedsOf(node);
    const found = named.flatMap(({ key, mayFail }) => {
      const need = this.byKey.get(key);
      return need ? [{ node: need, mayFail }] : [];
    });
    const isExplicit = named.length > 0 || (node.kind !== "lane" && node.attributes.depends_on !== undefined);
    const implied = isExplicit && node.kind !== "wait" ? [] : (this.implied.get(node) ?? []);
    return [...found, ...implied.map((need) => ({ node: need, mayFail: allowsFailure(node) }))];
  }

  /** The keys that it depends on and that this file lacks. Another upload may bring them. */
  outsideNeedsOf(node: PipelineNode): NamedNeed[] {
    return namedNeedsOf(node).filter(({ key }) => !this.byKey.has(key));
  }

  private noteOrder(nodes: readonly PipelineNode[], group: Group | undefined): void {
    let barrier: PipelineNode[] = [];
    let since: PipelineNode[] = [];
    for (const node of nodes) {
      if (group) this.groups.set(node, group);
      if (node.kind === "group") this.noteOrder(node.nodes, node);
      this.implied.set(node, isBarrier(node) ? [...barrier, ...since] : barrier);
      if (isBarrier(node)) [barrier, since] = [[node], []];
      else since.push(node);
    }
  }
}

function allowsFailure(node: PipelineNode): boolean {
  if (node.kind === "lane") return false;
  return isOn(node.attributes.allow_dependency_failure) || isOn(node.attributes.continue_on_failure);
}

export function namedNeedsOf(node: PipelineNode): NamedNeed[] {
  const entries = [...dependenciesOf(node), ...toList(node.kind === "lane" ? [] : (node.attributes.depends_on ?? []))];
  return entries.map((entry) => {
    const { step, allow_failure: allowed }: DataMap = isDataMap(entry) ? entry : { step: entry };
    return { key: written(step), mayFail: allowsFailure(node) || isOn(allowed) };
  });
}

function labelOf(node: PipelineNode): string {
  if (node.kind === "lane") return node.id;
  const { label, name, [node.kind]: own } = node.attributes;
  const words = [label, name, own].flat().find((one) => (typeof one === "string" ? one.trim() : isExpression(one)));
  const [line = ""] = written(words ?? "")
    .trim()
    .split("\n");
  return line.slice(0, 80) || node.kind;
}
