import { compact, nonEmpty } from "../common/objects";
import type { Value } from "../expr/node";
import { isFor, type Targeted, TARGETS } from "./declared";
import type { GITHUB_EVENTS } from "./github-schema";
import { TARGET_TRAITS } from "./traits";

/** An event that can start a workflow. */
export type EventName = keyof typeof GITHUB_EVENTS;

export const FILTER_KEYS = [
  "workflows",
  "types",
  "branches",
  "branchesIgnore",
  "tags",
  "tagsIgnore",
  "paths",
  "pathsIgnore",
  "names",
  "versions",
] as const;

export interface Trigger extends Targeted, Readonly<Partial<Record<(typeof FILTER_KEYS)[number], readonly string[]>>> {
  readonly event: EventName;
  /** A pipeline has one `schedule` trigger for each cron line. */
  readonly cron?: string;
  readonly timezone?: string;
  readonly inputs?: Readonly<Record<string, Input>>;
  readonly secrets?: Readonly<Record<string, { readonly description?: string; readonly required?: boolean }>>;
  readonly outputs?: Readonly<Record<string, { readonly description?: string; readonly value: Value }>>;
}

export interface Input {
  readonly description?: string;
  readonly type?: "string" | "boolean" | "number" | "choice" | "environment";
  readonly options?: readonly string[];
  readonly required?: boolean;
  readonly default?: Value;
}

export const DEFAULT_PULL_REQUEST_TYPES: readonly string[] = ["opened", "synchronize", "reopened"];

export function isPullRequestTrigger({ event }: Pick<Trigger, "event">): boolean {
  return event === "pull_request" || event === "pull_request_target";
}

/** Whether a run can be for a pull request, and so for a fork's. */
export function canSeeForks(triggers: readonly Trigger[]): boolean {
  // Without a trigger of its own, such a target takes every build.
  return (
    TARGETS.some((target) => TARGET_TRAITS[target].startsWithoutTrigger && !triggers.some(isFor(target))) ||
    triggers.some(({ event }) => event.startsWith("pull_request") || event === "workflow_call")
  );
}

export function inputsOf(triggers: readonly Trigger[]): Readonly<Record<string, Input>> {
  return Object.assign({}, ...triggers.map(({ inputs }) => inputs));
}

/** A trigger's path filter as one list of patterns, in which "!" excludes. */
export function pathFilterOf({ paths, pathsIgnore }: Trigger): readonly string[] | undefined {
  return paths ?? (pathsIgnore && ["**", ...pathsIgnore.map((pattern) => `!${pattern}`)]);
}

export function withoutPaths(trigger: Trigger): Trigger {
  const comments = Object.entries(trigger.comments ?? {}).filter(([key]) => !key.startsWith("paths"));
  return compact({
    ...trigger,
    paths: undefined,
    pathsIgnore: undefined,
    comments: nonEmpty(Object.fromEntries(comments)),
  });
}
