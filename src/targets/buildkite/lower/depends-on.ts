import { isDeepStrictEqual } from "node:util";
import { dependencyClosure } from "../../../common/closure";
import { groupBy } from "../../../common/group-by";
import { toList, unique } from "../../../common/objects";
import { type Data, isDataMap } from "../../../expr/node";
import type { LaneOrder } from "../../../model/lane-order";
import { allNodes, type BuildkiteStep, type Group, lanesOf, type PipelineNode } from "../../../model/nodes";
import type { Pipeline } from "../../../model/pipeline";
import { isOn } from "../../../model/step-work";

/**
 * Keeps a step's own `depends_on` true to what it named. That may have become several steps, or none. And one that is
 * kept from a fork is skipped, which Buildkite counts as passed, so the step also waits for the one that fails then.
 */
export function followingKeys(
  { nodes }: Pipeline,
  order: LaneOrder,
  keysOf: (id: string) => string[],
): <Step extends BuildkiteStep | Group>(step: Step) => Step {
  const standIns = groupBy(lanesOf(nodes), ({ standsInFor = [] }) => standsInFor);
  const approvalsFor = (named: PipelineNode): string[] => {
    const skipping = dependencyClosure(allNodes([named]), (node) => order.requiredBy(node));
    return [...skipping].flatMap(({ id = "" }) => standIns.get(id) ?? []).flatMap(({ id }) => keysOf(id));
  };
  return (step) => {
    const given = toList<Data>(step.attributes.depends_on ?? []);
    const approvals: string[] = [];
    const entries = given.flatMap((entry): Data[] => {
      const { step: id, allow_failure: mayFail } = isDataMap(entry) ? entry : { step: entry, allow_failure: false };
      const named = typeof id === "string" ? order.nodeOf(id) : undefined;
      if (!named?.id) return [entry];
      if (standIns.size > 0 && !isOn(mayFail)) approvals.push(...approvalsFor(named));
      if (named.kind === "group") return [entry];
      return keysOf(named.id).map((key) => (isDataMap(entry) ? { ...entry, step: key } : key));
    });
    const lowered = [...entries, ...unique(approvals).filter((key) => key !== step.id)];
    return isDeepStrictEqual(lowered, given)
      ? step
      : { ...step, attributes: { ...step.attributes, depends_on: lowered } };
  };
}
