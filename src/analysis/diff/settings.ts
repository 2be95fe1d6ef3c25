import { isPlainObject, unique } from "../../common/objects";
import { isExpression } from "../../expr/node";
import type { Lane } from "../../model/lane";
import type { PipelineNode } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import type { Step } from "../../model/step";
import { counted, sourceOf, written, yamlKeyOf } from "../describe";
import { pathFiltersOf } from "../plan/changes";
import { StepOrder } from "../step-order";
import { code, codes } from "./markdown";
import { differs, meaningOf } from "./meaning";
import { unpinned } from "./pins";

type Fields = Readonly<Record<string, unknown>>;

const MOST_STEPS_NAMED = 5;

export function triggerChanges(before: Pipeline, after: Pipeline): string[] {
  const [old, next] = [before, after].map(
    ({ triggers }) =>
      new Map(triggers.map((trigger) => [trigger.cron ? `schedule ${trigger.cron}` : trigger.event, trigger])),
  ) as [Map<string, object>, Map<string, object>];
  return unique([...next.keys(), ...old.keys()]).flatMap((event) => {
    if (!old.has(event)) return [`**New trigger** ${code(event)}.`];
    if (!next.has(event)) return [`The trigger ${code(event)} is removed.`];
    return fieldChanges(old.get(event) as Fields, next.get(event) as Fields).map(
      (change) => `Trigger ${code(event)}: ${change}.`,
    );
  });
}

/** Every change to a key that no other part of the diff speaks of, so that none goes unmentioned. */
export function settingChanges(before: Pipeline, after: Pipeline): string[] {
  const ofPipeline = ({ title, concurrency, env, github, buildkite }: Pipeline): Fields => ({
    name: title,
    concurrency,
    env,
    ...github,
    ...buildkite,
  });
  const [old, next] = [before, after].map(({ nodes }) => {
    const order = new StepOrder(nodes);
    return new Map(order.nodes.map((node) => [order.idOf(node), { node, fields: fieldsOf(node, order) }]));
  });
  const ofLanes = [...next!].flatMap(([id, { node, fields }]) => {
    const was = old!.get(id);
    if (!was) return [];
    const changes = [
      ...fieldChanges(was.fields, fields),
      ...(node.kind === "lane" && was.node.kind === "lane" ? stepChanges(was.node, node) : []),
    ];
    return changes.map((change) => `${code(id)}: ${change}.`);
  });
  return [
    ...fieldChanges(ofPipeline(before), ofPipeline(after)).map((change) => `The pipeline: ${change}.`),
    ...ofLanes,
  ];
}

function fieldsOf(node: PipelineNode, order: StepOrder): Fields {
  if (node.kind !== "lane") {
    const { plugins, ...attributes } = node.attributes;
    const needs = order.dependenciesOf(node).map((need) => order.idOf(need.node));
    const bare = plugins && JSON.parse(meaningOf(plugins).replace(/#[\w./-]+(?=":|"[,\]])/g, ""));
    // What a wait step waits for is told by the steps that come and go.
    return {
      ...attributes,
      plugins: bare,
      when: node.when,
      depends_on: node.kind === "wait" ? attributes.depends_on : needs.sort(),
    };
  }
  const { steps: _steps, permissions: _permissions, id: _id, github, routes, matrix, call, needs, ...fields } = node;
  const { group, labels = [] } = routes[0]?.runner ?? {};
  return {
    ...fields,
    ...github,
    needs: needs.toSorted(),
    routes: [...(group === undefined ? [] : [{ group }]), ...labels.map(written).sort()],
    matrix: matrix?.kind === "listed" ? matrix.entries : matrix?.kind === "expression" ? matrix.value : matrix,
    paths: pathFiltersOf(node),
    ...(call && { uses: unpinned(call.uses), with: call.with, secrets: call.secrets }),
  };
}

function fieldChanges(before: Fields, after: Fields, above: readonly string[] = []): string[] {
  return unique([...Object.keys(after), ...Object.keys(before)]).flatMap((field) => {
    const [was, is] = [before[field], after[field]];
    if (above.length === 0 ? !differs({ [field]: was }, { [field]: is }) : !differs([{ env: was }], [{ env: is }]))
      return [];
    const path = [...above, above.length > 0 && above[0] !== "concurrency" ? field : yamlKeyOf(field).at(-1)!];
    if (isMap(was ?? {}) && isMap(is ?? {})) {
      const inner = fieldChanges((was ?? {}) as Fields, (is ?? {}) as Fields, path);
      if (inner.length > 0) return inner;
    }
    const key = code(path.join("."));
    const show = (value: unknown): string =>
      code(field === "when" && isExpression(value) ? sourceOf(value.$node) : written(value));
    if (was === undefined || is === undefined)
      return [is === undefined ? `${key} is removed` : `${key} is now ${show(is)}`];
    if (Array.isArray(was) && Array.isArray(is)) return [`${key} ${listChange(was.map(written), is.map(written))}`];
    return [
      written(was).includes("\n") || written(is).includes("\n")
        ? `${key} changes`
        : `${key} changes from ${show(was)} to ${show(is)}`,
    ];
  });
}

function listChange(before: readonly string[], after: readonly string[]): string {
  const [gained, lost] = [
    after.filter((item) => !before.includes(item)),
    before.filter((item) => !after.includes(item)),
  ];
  const parts = [gained.length > 0 && `gains ${codes(gained)}`, lost.length > 0 && `loses ${codes(lost)}`];
  return parts.filter(Boolean).join(", and ") || "is in another order";
}

function stepChanges(before: Lane, after: Lane): string[] {
  const keyOf = (step: Step): string =>
    meaningOf(
      step.kind === "action"
        ? { ...step, uses: unpinned(step.uses) }
        : step.kind === "runtime" && step.command === "changes"
          ? { ...step, spec: undefined }
          : step,
    );
  const [oldKeys, newKeys] = [before.steps.map(keyOf), after.steps.map(keyOf)];
  if (oldKeys.join() === newKeys.join()) return [];
  const gone = before.steps.filter((_, place) => !newKeys.includes(oldKeys[place]!)).map(titleOf);
  const come = after.steps.filter((_, place) => !oldKeys.includes(newKeys[place]!)).map(titleOf);
  const groups = {
    adds: come.filter((title) => !gone.includes(title)),
    changes: come.filter((title) => gone.includes(title)),
    removes: gone.filter((title) => !come.includes(title)),
  };
  const parts = Object.entries(groups).flatMap(([verb, titles]) => {
    if (titles.length > MOST_STEPS_NAMED) return [`${verb} ${counted(titles.length, "step")}`];
    return titles.length > 0 ? [`${verb} the step${titles.length > 1 ? "s" : ""} ${codes(titles)}`] : [];
  });
  return [parts.join("; ") || "its steps are repeated or in another order"];
}

function titleOf(step: Step): string {
  const own = step.kind === "action" ? unpinned(step.uses) : step.kind === "run" ? step.script : step.kind;
  return written(step.name ?? step.id ?? own)
    .split("\n")[0]!
    .slice(0, 80);
}

function isMap(value: unknown): boolean {
  return isPlainObject(value) && !isExpression(value);
}
