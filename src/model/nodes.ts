import { dependencyClosure } from "../common/closure";
import { memoizeFor } from "../common/memoize";
import { toList, unique } from "../common/objects";
import { type Data, type DataMap, type Expression, isDataMap, type Node } from "../expr/node";
import { nodesIn } from "../expr/walk";
import { isFor, type Target, type Targeted } from "./declared";
import { groupBy } from "../common/group-by";
import { capitalize } from "../common/words";
import type { GpuCheck } from "./gpu-check";
import type { Lane } from "./lane";
import type { Step } from "./step";
import type { Runner } from "./runner";

/** A pipeline is an ordered list of these. */
export type PipelineNode = Lane | BuildkiteStep | Group;

interface BuildkiteNode extends Targeted {
  /** Its key. */
  readonly id?: string;
  readonly needs: readonly string[];
  readonly when?: Expression;
  /** Its other keys, spelt as Buildkite spells them. */
  readonly attributes: DataMap;
}

export interface BuildkiteStep extends BuildkiteNode, Pick<Lane, "paths" | "optional" | "heldBack"> {
  readonly kind: "command" | "wait" | "block" | "input" | "trigger";
  /** What its `runsOn` says of the machine. The builders have already put that into its `agents`. */
  readonly runner?: Runner;
  /** Set if it is to prove its GPUs, where it has any, before its command. */
  readonly gpuCheck?: GpuCheck;
  /** What its author said of pipefail. The builders have already put that into its command. */
  readonly pipefail?: boolean;
  /** The lane that lowering made it from. */
  readonly lane?: string;
  /** Set if it only uploads the lane's real steps. `ifChanged` is the further path filter that those have. */
  readonly uploads?: { readonly ifChanged?: Data };
}

/** Buildkite shows its nodes under one heading. On GitHub its lanes are ordinary jobs. */
export interface Group extends BuildkiteNode {
  readonly kind: "group";
  readonly nodes: readonly PipelineNode[];
}

/** Every node in order, each group followed by what it holds. */
export function allNodes(nodes: readonly PipelineNode[]): PipelineNode[] {
  return nodes.flatMap((node) => (node.kind === "group" ? [node, ...allNodes(node.nodes)] : [node]));
}

export function lanesOf(nodes: readonly PipelineNode[]): Lane[] {
  return allNodes(nodes).filter((node) => node.kind === "lane");
}

/** Whether it can pass or fail, unlike a node that only orders others. */
export function doesWork({ kind }: PipelineNode): boolean {
  return kind === "lane" || kind === "command" || kind === "trigger";
}

/** Whether it is a lane that fails in the place of those that are kept from a fork. */
export function isStandIn(node: PipelineNode): boolean {
  return node.kind === "lane" && node.standsInFor !== undefined;
}

export function mapLanes(nodes: readonly PipelineNode[], change: (lane: Lane) => Lane | Lane[]): PipelineNode[] {
  return nodes.flatMap((node): PipelineNode | PipelineNode[] => {
    if (node.kind === "group") return { ...node, nodes: mapLanes(node.nodes, change) };
    return node.kind === "lane" ? change(node) : node;
  });
}

/** The nodes and steps that exist on one target. */
export function nodesFor(target: Target, nodes: readonly PipelineNode[]): PipelineNode[] {
  return nodes.filter(isFor(target)).flatMap((node): PipelineNode[] => {
    if (node.kind === "lane")
      return [node.steps.every(isFor(target)) ? node : { ...node, steps: node.steps.filter(isFor(target)) }];
    if (node.kind !== "group") return [node];
    const inner = nodesFor(target, node.nodes);
    return inner.length > 0 ? [{ ...node, nodes: inner }] : [];
  });
}

/** Checking and lowering ask many times, and their copies of a lane share its list of steps. */
const nodesInSteps = memoizeFor((steps: readonly Step[]) => nodesIn(steps));

/** Every node of every expression of these, and of what they hold. */
export function expressionsIn(nodes: readonly PipelineNode[]): Node[] {
  return nodes
    .flatMap(Object.entries)
    .flatMap(([key, field]) => (key === "steps" ? nodesInSteps(field) : nodesIn(field)));
}

/** The ids that a node names in `needs`, then those whose outputs or result it reads. */
export const dependenciesOf: (node: PipelineNode) => readonly string[] = memoizeFor((node) => {
  const reads = node.kind === "group" ? nodesIn(node.when) : expressionsIn([node]);
  const ids = reads.flatMap((read) => (read.kind === "ref" && read.path[0] === "needs" && read.path[1]) || []);
  return unique([...node.needs, ...ids.filter((id) => id !== "*")]);
});

/** Those of `nodes` that wait for one of `ids`, however indirectly. */
export function downstreamOf<Item extends PipelineNode>(
  ids: readonly string[],
  nodes: readonly Item[],
  needsOf: (node: Item) => readonly string[] = ({ needs }) => needs,
): Set<Item> {
  const dependents = groupBy<Item, string | undefined>(nodes, needsOf);
  const after = (id: string | undefined): Item[] => dependents.get(id) ?? [];
  return dependencyClosure(ids.flatMap(after), ({ id }) => after(id));
}

/** How a message names a node. */
export function describeNode(node: PipelineNode): string {
  const kind = node.kind === "lane" || node.kind === "group" ? node.kind : `${node.kind} step`;
  return node.id === undefined ? `A ${kind}` : `${capitalize(kind)} "${node.id}"`;
}

/** Whether it stands between all the steps before it and those after it. */
export function isBarrier(node: PipelineNode): node is BuildkiteStep & { readonly kind: "wait" | "block" } {
  return node.kind === "wait" || node.kind === "block";
}

/** Its key, which Buildkite also takes under two older names. */
export function keyOf(node: PipelineNode): string | undefined {
  const key = node.id ?? (node.kind === "lane" ? undefined : (node.attributes.identifier ?? node.attributes.id));
  return typeof key === "string" ? key : undefined;
}

/** What each entry of its own `depends_on` names. One that holds a variable is no string. */
export function dependsOnOf({ attributes }: BuildkiteNode): (Data | undefined)[] {
  return toList<Data>(attributes.depends_on ?? []).map((entry) => (isDataMap(entry) ? entry.step : entry));
}
