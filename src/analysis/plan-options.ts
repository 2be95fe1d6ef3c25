import { InputError } from "../common/errors";
import { isPlainObject } from "../common/objects";
import { REPOSITORY_NAME } from "../common/repository-name";
import { didYouMean } from "../common/suggest";
import { entryOf } from "../expr/github/operators";
import { GITHUB_EVENTS } from "../model/github-schema";
import type { Pipeline } from "../model/pipeline";
import { inputsOf } from "../model/trigger";
import { StepOrder } from "../model/step-order";
import type { PlanOptions } from "../model/plan/types";

/** Each option, with what it must be. */
const OPTIONS = {
  event: "text",
  action: "text",
  ref: "text",
  base: "text",
  repository: "text",
  target: "text",
  command: "text",
  labels: "a list of texts",
  changed: "a list of texts",
  fork: "true or false",
  draft: "true or false",
  vars: "an object",
  inputs: "an object",
  payload: "an object",
  results: "an object",
  outputs: "an object",
} as const satisfies Record<Exclude<keyof PlanOptions, "asked">, string>;

/** A misspelt name would otherwise plan some other event without a word. */
export function checkPlanOptions(pipeline: Pipeline, options: PlanOptions): void {
  const { event, action, target, inputs = {}, results = {}, outputs = {} } = options ?? {};
  for (const [name, value] of Object.entries(options ?? {})) {
    requireOne("option", name, Object.keys(OPTIONS));
    const wanted = entryOf(OPTIONS, name);
    if (value === "") throw new InputError(`${name} is empty. Give it a value, or leave it out.`);
    if (value !== undefined && kindOf(value) !== wanted) throw new InputError(`${name} must be ${wanted}.`);
  }
  if (event === undefined) throw new InputError('Name the event to plan, such as "pull_request".');
  requireOne("event", event, Object.keys(GITHUB_EVENTS));
  if (options.repository !== undefined && !REPOSITORY_NAME.test(options.repository))
    throw new InputError(`repository must be OWNER/NAME; got "${options.repository}".`);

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

function kindOf(value: unknown): string | undefined {
  if (Array.isArray(value)) return value.every((item) => typeof item === "string") ? "a list of texts" : undefined;
  if (typeof value === "string") return "text";
  if (typeof value === "boolean") return "true or false";
  return isPlainObject(value) ? "an object" : undefined;
}

function requireOne(what: string, name: string, choices: readonly string[]): void {
  if (!choices.includes(name))
    throw new InputError(`There is no ${what} "${name}".${didYouMean(String(name), choices)}`);
}
