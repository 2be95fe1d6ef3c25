import { readFileSync } from "node:fs";
import { posix } from "node:path";
import type { StepContext } from "../../builders/steps/step";
import { codeOf, messageOf } from "../../common/errors";
import { Origin } from "../../common/origin";
import { didYouMean } from "../../common/suggest";
import { GITHUB_EVENTS } from "../../model/github-schema";
import { parsePolicy, PolicyError } from "../../runtime/sweep/spec";
import { printPolicy, type PriorityPolicy } from "./policy";

/** The policy's path in the repository. It is read here as the run will read it, so that its faults stop synth. */
export function policyFile(
  policy: string | PriorityPolicy,
  fields: { readonly all: readonly string[]; readonly required: readonly string[] },
  context: StepContext,
): string | undefined {
  if (typeof policy === "string") return existingFile(posix.normalize(policy), context);
  const { options, origin } = policy.$policy;
  const report = (message: string): void => context.pipeline.report(origin, message);
  const source = printPolicy(options, fields.required, report);
  if (source === undefined) return undefined;
  check(source, context, () => origin, "priorityPolicy(): ");
  // A misspelt name would match no job and go unnoticed.
  for (const rule of options.rules ?? []) {
    const field = "field" in rule ? rule.field : undefined;
    if (field === undefined || fields.all.some((name) => field === name || field.startsWith(`${name}.`))) continue;
    report(`priorityPolicy(): "${field}" is not among the matrix's fields.${didYouMean(field, fields.all)}`);
  }
  for (const event of Object.keys(options.events ?? {}).filter((name) => !Object.hasOwn(GITHUB_EVENTS, name))) {
    report(`priorityPolicy(): there is no event "${event}".${didYouMean(event, Object.keys(GITHUB_EVENTS))}`);
  }
  return context.pipeline.attach(`${context.lane.id}-policy.yaml`, source);
}

function existingFile(file: string, context: StepContext): string | undefined {
  if (posix.isAbsolute(file) || file.startsWith("../")) {
    return void context.report(`The policy ${file} must be inside the repository: give its path from the root.`);
  }
  let source: string;
  try {
    source = readFileSync(file, "utf8");
  } catch (error) {
    const cause = codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    return void context.report(`Cannot read the policy ${file}: ${cause}. Give its path from the repository's root.`);
  }
  check(source, context, (line) => new Origin({ file, line, column: 1 }), "");
  return file;
}

function check(source: string, { pipeline }: StepContext, originOf: (line: number) => Origin, lead: string): void {
  try {
    parsePolicy(source, "", (message, line = 1) => pipeline.report(originOf(line), lead + message, "warning"));
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    pipeline.report(originOf(error.line), lead + error.reason);
  }
}
