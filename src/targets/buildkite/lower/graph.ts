import { compact, unique } from "../../../common/objects";
import { IS_PULL_REQUEST } from "../../../expr/buildkite/facts";
import { allOf, anyOf, checksStatus, FALSE, knownTruth, negate } from "../../../expr/logic";
import { expression } from "../../../expr/node";
import { Unsupported } from "../../../expr/unsupported";
import { inOrder } from "../../../model/in-order";
import type { Lane } from "../../../model/lane";
import { LaneOrder } from "../../../model/lane-order";
import { passingBarriers } from "../../../model/needs-meaning";
import {
  type BuildkiteStep,
  dependenciesOf,
  describeNode,
  type Group,
  isBarrier,
  isStandIn,
  type PipelineNode,
} from "../../../model/nodes";
import type { Pipeline } from "../../../model/pipeline";
import { inputsOf, pathFilterOf } from "../../../model/trigger";
import { attempt, type Output } from "../../output";
import { skippingAfterHeld } from "./after-held";
import { publishingItsStart } from "./command";
import { atUpload, type Lowering } from "./context";
import { isDeferred, uploaderSteps } from "./deferred";
import { followingKeys } from "./depends-on";
import { type Gate, gateOf, OPEN } from "./gates";
import { withGpuCheck } from "./gpu-check";
import { commandSteps, conditionOf, takenRoutes } from "./lane";
import { triggerConditions } from "./triggers";
import { isTestVerdict, reportLaneOf, waitsForRetry } from "./test-verdict";
import { needsTwoFilters, type Triggered, variantsOf } from "./variants";

interface Lowered {
  readonly gate: Gate;
  readonly nodes: readonly PipelineNode[];
  readonly keys: readonly StepKey[];
}

interface StepKey {
  readonly key: string;
  /** What `result_of` in lane.sh must know about the step. */
  readonly marks: "" | "%" | "+" | "%+";
}

const NOTHING: Lowered = { gate: OPEN, nodes: [], keys: [] };

/** Lowers each node once, after the nodes that it depends on. */
export class Graph implements Lowering {
  readonly inputs;
  readonly triggered: Triggered;
  private readonly order: LaneOrder;
  private readonly passing: ReadonlySet<PipelineNode>;
  private readonly afterHeld: (node: PipelineNode, step: BuildkiteStep) => BuildkiteStep;
  private readonly barriers = new Map<PipelineNode, string>();
  /** The keys of the steps with a path filter whose result a script asks for. */
  private readonly watched = new Set<string | undefined>();
  private readonly lower = inOrder<PipelineNode, Lowered>({
    needsOf: (node) => (node.kind === "group" ? node.nodes : this.order.neededBy(node)),
    // The checks report a cycle.
    meanwhile: () => NOTHING,
    work: (node) => attempt(this.output.report, node.origin, describeNode(node), () => this.lowerOnce(node)) ?? NOTHING,
  });

  constructor(
    readonly pipeline: Pipeline,
    readonly output: Output,
  ) {
    this.inputs = inputsOf(pipeline.triggers);
    this.triggered = triggeredBy(pipeline, output);
    this.order = new LaneOrder(pipeline.nodes);
    this.passing = new Set(passingBarriers(pipeline.nodes));
    this.noteBarriers(pipeline.nodes, undefined);
    this.afterHeld = skippingAfterHeld(pipeline, this.order, (node) => this.lower(node).gate);
  }

  readonly resultKeysOf = (id: string): readonly string[] => {
    const keys = this.keysOf(id);
    for (const { key, marks } of keys) if (marks === "%") this.watched.add(key);
    const node = this.order.nodeOf(id);
    // A test lane's verdict has failed while a failure holds it back.
    const holders = isTestVerdict(node) ? node.needs.flatMap(this.resultKeysOf).map((key) => `^${key}`) : [];
    return [...holders, ...keys.map(({ key, marks }) => marks + key)];
  };

  /** The pipeline's steps. */
  steps(): PipelineNode[] {
    const withLoweredKeys = followingKeys(this.pipeline, this.order, (id) => this.keysOf(id).map(({ key }) => key));
    const finish = (node: PipelineNode): PipelineNode => {
      if (node.kind === "lane") return node;
      const keyed = withLoweredKeys(node);
      if (keyed.kind === "group") return { ...keyed, nodes: keyed.nodes.map(finish) };
      return keyed.kind === "command" && this.watched.has(keyed.id) ? publishingItsStart(keyed) : keyed;
    };
    return this.lowerAll(this.pipeline.nodes).map(finish);
  }

  private keysOf(id: string): readonly StepKey[] {
    const node = this.order.nodeOf(id);
    return node ? this.lower(node).keys : [];
  }

  private lowerAll(nodes: readonly PipelineNode[]): PipelineNode[] {
    return nodes.flatMap((node) =>
      this.lower(node).nodes.map((step) =>
        step.kind === "group" || step.kind === "lane" ? step : this.afterHeld(node, step),
      ),
    );
  }

  private noteBarriers(nodes: readonly PipelineNode[], outer: string | undefined): void {
    let barrier = outer;
    for (const node of nodes) {
      if (barrier) this.barriers.set(node, barrier);
      if (node.kind === "group") this.noteBarriers(node.nodes, barrier);
      if (isBarrier(node)) barrier = node.id;
    }
  }

  private gateOf(node: PipelineNode): Gate {
    const group = this.order.groupOf(node);
    const isExempt = node.kind === "lane" && node.stopsMachine;
    const when = group?.when && !isExempt ? expression(allOf(node.when?.$node, group.when.$node)) : node.when;
    const gates = new Map(this.order.neededBy(node).map((needed) => [needed.id ?? "", this.lower(needed).gate]));
    return gateOf({ ...node, when }, gates, this);
  }

  private dependsOn(node: PipelineNode, ids: readonly string[]): string[] {
    const own = ids.flatMap((id) => {
      const keys = this.keysOf(id).map(({ key }) => key);
      // A group's own key does for its members, whose keys may be made up.
      return keys.length > 0 && isOwnStep(node) && this.order.nodeOf(id)?.kind === "group" ? id : keys;
    });
    if (own.length === 0 || this.waitsThroughNeeds(node)) return unique(own);
    // A step that names its dependencies no longer waits for the wait or block step above it.
    return unique([...own, this.barriers.get(node) ?? []].flat());
  }

  /** One of Buildkite's own steps does not name a barrier that its needs wait for, which would take a made-up key. */
  private waitsThroughNeeds(node: PipelineNode): boolean {
    return (
      isOwnStep(node) && node.needs.length > 0 && !this.passing.has(node) && this.order.requiredBy(node).length > 0
    );
  }

  private lowerGroup(group: Group): Lowered {
    const nodes = this.lowerAll(group.nodes);
    const needs = membersWaitAlone(group) ? [] : this.dependsOn(group, dependenciesOf(group));
    const lowered = { ...group, needs, when: undefined, attributes: atUpload(group.attributes, this.inputs), nodes };
    return {
      gate: OPEN,
      nodes: nodes.length > 0 ? [lowered] : [],
      keys: group.nodes.flatMap((member) => this.lower(member).keys),
    };
  }

  private lowerOnce(node: PipelineNode): Lowered {
    if (node.kind === "group") return this.lowerGroup(node);
    const gate = this.gateOf(node);
    const group = this.order.groupOf(node);
    const inherited = group && membersWaitAlone(group) ? dependenciesOf(group) : [];
    const needs = this.dependsOn(node, [...inherited, ...dependenciesOf(node)]);
    const late = node.kind === "lane" && isDeferred(node, gate, this);
    const steps = node.kind === "lane" ? this.laneSteps(node, gate, late) : this.ownSteps(node, gate);
    const afterFailure = gate.afterFailure && !waitsForRetry(node, this.order.neededBy(node));
    const placed = (step: BuildkiteStep, mayFollowFailure: boolean): BuildkiteStep => ({
      ...step,
      needs,
      attributes: mayFollowFailure ? { allow_dependency_failure: true, ...step.attributes } : step.attributes,
    });
    const own = steps.map((step, place) => ({
      ...placed(step, afterFailure),
      ...(place === 0 && { comment: node.comment, comments: node.kind === "lane" ? undefined : node.comments }),
    }));
    const reports = isTestVerdict(node) ? this.laneSteps(reportLaneOf(node), gate, late) : [];
    const nodes = [...own, ...reports.map((step) => placed({ ...step, lane: node.id }, true))];
    const marksOf = ({ lane, attributes }: BuildkiteStep): StepKey["marks"] => {
      if (late) return needsTwoFilters(this.triggered, gate.paths) ? "%+" : "+";
      return lane !== undefined && attributes.if_changed !== undefined ? "%" : "";
    };
    return { gate, nodes, keys: steps.map((step) => ({ key: step.id ?? "", marks: marksOf(step) })) };
  }

  private laneSteps(lane: Lane, gate: Gate, late: boolean): BuildkiteStep[] {
    const variants = variantsOf(this.triggered, gate.paths, lane.role === undefined);
    return late
      ? uploaderSteps(lane, gate, variants, this)
      : commandSteps(lane, takenRoutes(lane.routes), variants, gate.atUpload, this);
  }

  private ownSteps(step: BuildkiteStep, gate: Gate): BuildkiteStep[] {
    // By default a build that waits at a block step shows as passed.
    const attributes = atUpload(
      step.kind === "block" ? { blocked_state: "running", ...step.attributes } : withGpuCheck(step, this),
      this.inputs,
    );
    if (step.kind === "wait") return [{ ...step, attributes, when: conditionOf(gate.atUpload) }];
    const takesFilter = (step.kind === "command" || step.kind === "trigger") && attributes.if_changed === undefined;
    if (takesFilter && needsTwoFilters(this.triggered, gate.paths))
      throw new Unsupported(
        "It has one path filter, but follows both the trigger's paths and those of a lane that it needs. Keep the lane's paths within the trigger's, or do this work in a lane.",
      );
    return variantsOf(this.triggered, gate.paths, takesFilter).flatMap((variant) => {
      const condition = variant.condition(gate.atUpload);
      if (knownTruth(condition) === false && takesFilter) return [];
      return [
        {
          ...step,
          id: `${step.id}${variant.keySuffix}`,
          when: conditionOf(condition),
          attributes: compact({ if_changed: variant.ifChanged, ...attributes }),
        },
      ];
    });
  }
}

/** One of Buildkite's own steps, or a lane that fails in the place of others. */
function isOwnStep(node: PipelineNode): boolean {
  return node.kind !== "lane" || isStandIn(node);
}

/** A failed dependency of the group itself would hold back a member that is to run after a failure. */
function membersWaitAlone(group: Group): boolean {
  return [group, ...group.nodes].some(({ when }) => checksStatus(when?.$node));
}

function triggeredBy({ triggers }: Pipeline, { report }: Output): Triggered {
  if (triggers.length === 0)
    return { pullRequests: IS_PULL_REQUEST, others: negate(IS_PULL_REQUEST), paths: undefined };
  const conditions = triggerConditions(triggers, report);
  const place = triggers.findIndex(({ event }) => event === "pull_request");
  const pullRequest = triggers[place];
  return {
    pullRequests: conditions[place] ?? FALSE,
    others: anyOf(...conditions.filter((_, at) => at !== place)),
    paths: pullRequest && pathFilterOf(pullRequest),
  };
}
