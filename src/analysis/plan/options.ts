import { InputError } from "../../common/errors";
import { didYouMean } from "../../common/suggest";
import { entryOf } from "../../expr/github/operators";
import { GITHUB_EVENTS } from "../../model/github-schema";
import type { Pipeline } from "../../model/pipeline";
import { inputsOf } from "../../model/trigger";
import { StepOrder } from "../step-order";
import type { PlanOptions } from "./types";

const OPTIONS =
  "event action ref base labels changed fork draft repository vars inputs payload target results outputs".split(" ");

/** A misspelt name would otherwise plan some other event without a word. */
export function checkPlanOptions(pipeline: Pipeline, options: PlanOptions): void {
  const { event, action, target, inputs = {}, results = {}, outputs = {} } = options ?? {};
  for (const name of Object.keys(options ?? {})) requireOne("option", name, OPTIONS);
  if (event === undefined) throw new InputError('Name the event to plan, such as "pull_request".');
  requireOne("event", event, Object.keys(GITHUB_EVENTS));
  for (const name of ["labels", "changed"] as const)
    if (options[name] !== undefined && !Array.isArray(options[name])) throw new InputError(`${name} must be a list.`);

  const { types } = GITHUB_EVENTS[event];
  if (action !== undefined && event !== "repository_dispatch" && event !== "workflow_call")
    requireOne(`${event} type`, action, types);
  if (target !== undefined && !pipeline.targets.includes(target))
    throw new InputError(
      `Pipeline "${pipeline.name}" is not written for ${target}. Its targets are: ${pipeline.targets.join(", ")}.`,
    );

  const declared = inputsOf(pipeline.triggers.filter((trigger) => trigger.event === event));
  for (const [name, value] of Object.entries(inputs)) {
    const input = entryOf(declared, name);
    if (!input) requireOne(`${event} input`, name, Object.keys(declared));
    const choices = input?.type === "boolean" ? ["true", "false"] : input?.options;
    if (choices) requireOne(`value of the input ${name}`, String(value), choices);
  }

  const order = new StepOrder(pipeline.nodes);
  const ids = order.nodes.map((node) => order.idOf(node));
  for (const id of Object.keys({ ...results, ...outputs })) requireOne("lane", id, ids);
  for (const result of Object.values(results)) requireOne("result", result, ["success", "failure", "cancelled"]);
}

function requireOne(what: string, name: string, choices: readonly string[]): void {
  if (!choices.includes(name))
    throw new InputError(`There is no ${what} "${name}".${didYouMean(String(name), choices)}`);
}
