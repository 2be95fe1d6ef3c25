import { counted } from "../common/counted";
import { groupBy } from "../common/group-by";
import { compact, nonEmpty } from "../common/objects";
import { singleQuote } from "../common/shell/quote";
import { assuming, conjuncts, knownTruth } from "../expr/logic";
import { namePool } from "../expr/names";
import { listed } from "../model/describe";
import type { Lane } from "../model/lane";
import { LaneOrder } from "../model/lane-order";
import { allNodes, type BuildkiteStep, dependenciesOf, isBarrier, type PipelineNode } from "../model/nodes";
import { probeLaneId } from "../model/runner";
import type { PipelineContext } from "./build-context";

// A skipped lane counts as passed. So where only the fork guard kept lanes from running, another fails in their place.

type Held = (Lane | BuildkiteStep) & Required<Pick<Lane, "heldBack">>;

const INHERITED_AGENT_MINUTES = 5;

/** Where and how the failing lanes run. */
type Placement = Pick<Lane, "routes" | "timeoutMinutes" | "github">;

/** Adds those lanes, for the held nodes that `counts`. Nodes that are held under the same conditions share one. */
export function withApprovalLanes(
  nodes: readonly PipelineNode[],
  counts: (node: PipelineNode) => boolean,
  placement: Placement,
  pipeline: PipelineContext,
): PipelineNode[] {
  const freeId = namePool("-", []);
  const order = new LaneOrder(nodes);
  // What it needs is held whenever it is, so a lane in its place could never run. A command may release just the one.
  const isSkippedAnyway = (node: Held): boolean => {
    if (pipeline.prefix !== undefined) return false;
    const whenHeld = conjuncts(node.heldBack.when.$node);
    const needed = order.requiredBy(node).filter((other) => isHeld(other) && other.id !== probeLaneId(node.id ?? ""));
    return needed.some(({ when }) => when && knownTruth(assuming(when.$node, whenHeld)) === false);
  };
  const addAmong = (siblings: readonly PipelineNode[]): PipelineNode[] => {
    const held = siblings.filter(isHeld).filter((node) => counts(node) && !isSkippedAnyway(node));
    const barriersAbove = (node: PipelineNode): number =>
      siblings.slice(0, siblings.indexOf(node)).filter(isBarrier).length;
    // A comment command can ask for one lane and not for the next.
    const keyOf = (node: Held): unknown => [conditionsOf(node), barriersAbove(node), pipeline.prefix && node.id];
    const alike = groupBy(held, (node) => [JSON.stringify(keyOf(node))]);
    const replaced = new Map<PipelineNode, PipelineNode[]>();
    for (const some of alike.values()) {
      const approval = approvalFor(some, freeId, placement, pipeline);
      for (const node of some) {
        const linked = { ...node, heldBack: { ...node.heldBack, standIn: approval.id } };
        replaced.set(node, node === some[0] ? [linked, approval] : [linked]);
      }
    }
    return siblings.flatMap((node) =>
      node.kind === "group" ? { ...node, nodes: addAmong(node.nodes) } : (replaced.get(node) ?? node),
    );
  };
  return allNodes(nodes).some(isHeld) ? addAmong(nodes) : [...nodes];
}

function approvalFor(
  held: readonly Held[],
  freeId: (wanted: string) => string,
  placement: Placement,
  pipeline: PipelineContext,
): Lane {
  const first = held[0]!;
  const script = `echo ${singleQuote(`${reasonFor(held)} ${fixFor(first, pipeline)}`)}\nexit 1`;
  const { origin } = first;
  const standsInFor = held.flatMap(({ id }) => id ?? []);
  const { fields } = conditionsOf(first);
  // It inherits the pipeline's agents, which may be the very ones that the fork's hooks must not reach.
  const env = pipeline.agents === undefined ? undefined : { BUILDKITE_SKIP_CHECKOUT: "true" };
  return compact({
    kind: "lane",
    id: freeId(`${standsInFor[0] ?? "fork"}-approval`),
    standsInFor,
    origin,
    ...fields,
    routes: placement.routes,
    timeoutMinutes: placement.timeoutMinutes ?? (env && INHERITED_AGENT_MINUTES),
    github: placement.github,
    buildkite: nonEmpty(compact({ ...fields.buildkite, env })),
    permissions: {},
    steps: [{ kind: "run", origin, name: "Fail for want of approval", script }],
  });
}

export function isHeld(node: PipelineNode): node is Held {
  return node.kind !== "group" && node.heldBack !== undefined;
}

function conditionsOf(node: Held): {
  fields: Pick<Lane, "only" | "needs" | "when" | "paths" | "optional" | "buildkite">;
  label?: string;
} {
  const { id = "", only, paths, optional, heldBack } = node;
  // The probe is skipped along with its lane, and would take this one with it.
  const needs = dependenciesOf(node).filter((other) => other !== probeLaneId(id));
  // It has to start just when the held step would.
  const { depends_on: keys, allow_dependency_failure: mayFail } = node.kind === "lane" ? {} : node.attributes;
  const buildkite = compact({ depends_on: keys, allow_dependency_failure: mayFail });
  return { fields: { only, needs, when: heldBack.when, paths, optional, buildkite }, label: heldBack.label };
}

function reasonFor(held: readonly Held[]): string {
  const names = held.flatMap((node) => {
    const label = node.kind === "lane" ? undefined : (node.attributes.label ?? node.attributes.name);
    return node.id ?? (typeof label === "string" ? label : []);
  });
  const unnamed = held.length - names.length;
  const all = unnamed > 0 ? [...names, counted(unnamed, names.length > 0 ? "more step" : "step")] : names;
  return `${listed(all)} did not run, because this pull request comes from a fork.`;
}

function fixFor({ heldBack: { label } }: Held, { prefix }: PipelineContext): string {
  if (prefix !== undefined) return `A maintainer approves this commit with the comment ${prefix} run.`;
  return label === undefined
    ? "A maintainer can push the commit to a branch of this repository."
    : `A maintainer approves this commit by adding the label ${label}, again if it is there.`;
}
