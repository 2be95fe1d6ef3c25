import { matchesChanges, matchesFilter, patternProblem } from "../../common/globs";
import { indexGithub } from "../../expr/github/operators";
import { GITHUB_EVENTS } from "../../model/github-schema";
import { DEFAULT_PULL_REQUEST_TYPES, isPullRequestTrigger, type Trigger } from "../../model/trigger";
import { isTag, type Occasion, shortRef } from "./occasion";

export type Filters = Omit<Trigger, "origin">;

/** The types that start a run; undefined where any does, or where the event has none. */
export function typesOf(trigger: Filters): readonly string[] | undefined {
  if (trigger.types?.length) return trigger.types;
  return isPullRequestTrigger(trigger) ? DEFAULT_PULL_REQUEST_TYPES : undefined;
}

export function hasTypes({ event }: Filters): boolean {
  return GITHUB_EVENTS[event].types.length > 0 || event === "repository_dispatch";
}

/** A push trigger that filters only one kind of ref does not take the other kind at all. */
export function takesKind({ branches, branchesIgnore, tags, tagsIgnore }: Filters, kind: "branch" | "tag"): boolean {
  const [byBranch, byTag] = [branches ?? branchesIgnore, tags ?? tagsIgnore];
  return kind === "branch" ? !!byBranch || !byTag : !!byTag || !byBranch;
}

export function takesName(trigger: Filters, kind: "branch" | "tag", name: string, ignoreCase = false): boolean {
  const lists = kind === "branch" ? [trigger.branches, trigger.branchesIgnore] : [trigger.tags, trigger.tagsIgnore];
  const [wanted, ignored] = lists.map((list) => (ignoreCase ? list?.map((pattern) => pattern.toLowerCase()) : list));
  // A check must not conclude anything from a pattern that it cannot read.
  if (ignoreCase && (wanted ?? ignored)?.some(patternProblem)) return true;
  return (!wanted || matchesFilter(wanted, name)) && !(ignored && matchesFilter(ignored, name));
}

/** The branches that a filter names outright and takes. */
export function namedBranches(trigger: Filters): string[] {
  return (trigger.branches ?? []).filter(
    (name) => /^[^!*?+[\\]+$/.test(name) && takesName(trigger, "branch", name, true),
  );
}

/** Why the trigger does not start a run, if it does not. What the occasion leaves open passes. */
export function refusalOf(
  trigger: Filters,
  { action, ref, base, changed, payload = {} }: Occasion,
): string | undefined {
  const { event } = trigger;
  const types = typesOf(trigger);
  if (action !== undefined && types && !types.includes(action))
    return `${event} takes the types ${types.join(", ")}, and not ${action}`;

  const name = event === "push" || event === "workflow_run" ? ref : base;
  const kind = event === "push" && isTag(ref) ? "tag" : "branch";
  if (name !== undefined && !takesKind(trigger, kind)) return `push takes no ${kind}`;
  if (name !== undefined && !takesName(trigger, kind, shortRef(name)))
    return `the ${kind} ${shortRef(name)} does not pass the filter of ${event}`;

  const workflow = indexGithub(payload, ["workflow_run", "name"]);
  if (typeof workflow === "string" && trigger.workflows && !trigger.workflows.includes(workflow))
    if (trigger.workflows.some(patternProblem) || !matchesFilter(trigger.workflows, workflow))
      return `workflow_run does not follow the workflow ${workflow}`;
  if (trigger.cron && typeof payload.schedule === "string" && payload.schedule !== trigger.cron)
    return `no schedule is ${payload.schedule}`;
  // GitHub does not apply path filters to tags.
  if (changed && kind !== "tag" && !matchesChanges(trigger, changed))
    return `no changed file passes the paths of ${event}`;
  return undefined;
}
