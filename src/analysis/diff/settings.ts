import { unique } from "../../common/objects";
import { isBarrier, lanesOf, type PipelineNode } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import { StepOrder } from "../../model/step-order";
import { pathsUnder } from "../../runtime/changes/spec";
import { conditionChange } from "./conditions";
import { fieldChanges, isReordered } from "./field-changes";
import { buildkiteFields, type Fields, laneFields, pipelineFields, triggerFields } from "./fields";
import { code } from "./markdown";
import { pluginsOf } from "./pins";
import { stepChanges } from "./steps";
import { type Change, changeOf, laneChange } from "./change";
import { wholeFilterOf } from "../../model/plan/changes";
import { pathFilterOf } from "../../model/trigger";

export function triggerChanges(before: Pipeline, after: Pipeline): string[] {
  const [old, next] = [triggersOf(before), triggersOf(after)];
  return unique([...next.keys(), ...old.keys()]).flatMap((event) => {
    const [was, is] = [old.get(event), next.get(event)];
    if (!was) return [`**New trigger** ${code(event)}.`];
    if (!is) return [`The trigger ${code(event)} is removed.`];
    const [from, to] = [filterPlaceOf(before, event), filterPlaceOf(after, event)];
    if (!from || !to || from.job === to.job)
      return fieldChanges(was, is).map((change) => `Trigger ${code(event)}: ${change}.`);
    const withFilter = (fields: Fields, paths: readonly string[]): Fields => ({
      ...fields,
      "paths-ignore": undefined,
      paths,
    });
    const move = to.job
      ? `moves to the job ${code(to.job)}, so that the workflow always reports`
      : "moves to the trigger";
    const changes = [`its path filter ${move}`, ...fieldChanges(withFilter(was, from.paths), withFilter(is, to.paths))];
    return changes.map((change) => `Trigger ${code(event)}: ${change}.`);
  });
}

/** Every change to a key that no other part of the diff speaks of, so that none goes unmentioned. */
export function settingChanges(before: Pipeline, after: Pipeline): Change[] {
  const [old, next] = [new StepOrder(before.nodes), new StepOrder(after.nodes)];
  const ofNodes = next.nodes.flatMap((node) => {
    const id = next.idOf(node);
    const was = old.nodeOf(id);
    if (!was) return [];
    const [from, to] = [fieldsOf(was, old, next), fieldsOf(node, next, old)];
    const condition = conditionChange(was.when, node.when);
    const changes = [
      ...(condition ? [...fieldChanges(from, { ...to, if: from.if }), condition] : fieldChanges(from, to)),
      ...(isReordered(pluginKeys(was), pluginKeys(node)) ? ["its plugins are in another order"] : []),
    ];
    return [
      ...changes.map((change) => laneChange({ start: "", lanes: [id], end: `: ${change}` })),
      ...(node.kind === "lane" && was.kind === "lane" ? stepChanges(was, node) : []),
    ];
  });
  const whole = fieldChanges(pipelineFields(before), pipelineFields(after));
  return [...whole.map((change) => changeOf(`The pipeline: ${change}.`)), ...ofNodes];
}

/** The paths that a whole workflow runs for, and the job that looks at them if its trigger does not. */
function filterPlaceOf(
  { triggers, nodes }: Pipeline,
  event: string,
): { paths: readonly string[]; job?: string } | undefined {
  const trigger = triggers.find((one) => one.event === event);
  const own = trigger && pathFilterOf(trigger);
  if (own) return { paths: own };
  const whole = wholeFilterOf(lanesOf(nodes));
  const paths = whole && pathsUnder(event, whole.paths);
  return paths && event !== "merge_group" ? { paths, job: whole?.job } : undefined;
}

function triggersOf({ triggers }: Pipeline): Map<string, Fields> {
  return new Map(
    triggers.map((one) => [[one.event, one.cron, one.timezone].filter(Boolean).join(" "), triggerFields(one)]),
  );
}

/** That a wait or block step waits for a new step, or no longer for a removed one, goes without saying. */
function fieldsOf(node: PipelineNode, order: StepOrder, otherVersion: StepOrder): Fields {
  if (node.kind === "lane") return laneFields(node);
  const inside = order.dependenciesOf(node).map(({ node: need, mayFail }) => ({ key: order.idOf(need), mayFail }));
  const needs = [
    ...inside.filter(({ key }) => !isBarrier(node) || otherVersion.nodeOf(key)),
    ...order.outsideNeedsOf(node),
  ];
  const group = order.groupOf(node);
  return {
    ...buildkiteFields(node),
    depends_on: needs
      .map(({ key, mayFail }) => (mayFail && !node.attributes.continue_on_failure ? `${key} (may fail)` : key))
      .sort(),
    ...(group && { group: order.idOf(group) }),
  };
}

function pluginKeys(node: PipelineNode): string[] {
  return node.kind === "lane" ? [] : pluginsOf(node.attributes.plugins).map(({ key }) => key);
}
