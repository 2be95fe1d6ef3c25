import { nodeOf, pathOf } from "../expr/node";
import type { Pipeline } from "../model/pipeline";
import { isPullRequestTrigger } from "../model/trigger";
import { factsPerCell } from "./cells";
import { canHold, decide, resolve } from "./evaluate/explore";
import type { Facts } from "./evaluate/facts";
import { isUnknown, show } from "./evaluate/unknown";
import { type Filters, namedBranches, takesKind, takesName, typesOf } from "./events/filters";
import { githubFacts } from "./events/github";
import type { Grouping } from "./subject";

// The concurrency rules compare the groups of made-up runs that differ as real ones would.

export const USUAL_DEFAULT_BRANCHES = ["main", "master", "develop", "dev", "trunk"];

export interface SampleRun {
  readonly trigger: Filters;
  readonly branch: string;
}

/** A run for each kind of push that the workflow takes: to a branch, and to a pull request. */
export function samplePushes({ triggers }: Pipeline): SampleRun[] {
  return triggers.flatMap((trigger): SampleRun[] => {
    if (isPullRequestTrigger(trigger))
      return typesOf(trigger)!.includes("synchronize") ? [{ trigger, branch: "topic" }] : [];
    if (trigger.event !== "push" || !takesKind(trigger, "branch")) return [];
    const names = trigger.branches?.map(sampleOf) ?? ["main", "topic"];
    return names
      .filter((name) => takesName(trigger, "branch", name, true) && !/[![?+]/.test(name))
      .map((branch) => ({ trigger, branch }));
  });
}

/** Runs with another `count` are for another commit. */
export function factsOf(workflow: Pipeline, { trigger, branch }: SampleRun, count: number): Facts {
  const sha = `commit-${count}`;
  const isPull = isPullRequestTrigger(trigger);
  const { event } = trigger;
  const ref = event === "merge_group" ? `gh-readonly-queue/${branch}/pr-7-${sha}` : branch;
  return githubFacts(workflow, trigger, {
    event,
    action: isPull ? "synchronize" : event === "merge_group" ? "checks_requested" : undefined,
    ref,
    base: isPull || event === "merge_group" ? namedBranches(trigger)[0] : undefined,
    fork: false,
    draft: false,
    inputs: {},
    repository: "owner/name",
    payload: {
      repository: { default_branch: USUAL_DEFAULT_BRANCHES.includes(branch) ? branch : "main" },
      ...(isPull && { number: 7, pull_request: { number: 7, id: 7007, head: { sha } } }),
    },
  }).with({
    // This event runs on the default branch, which a push to the pull request does not move.
    "github.sha": trigger.event === "pull_request_target" ? "commit-0" : sha,
    "github.run_id": `${9000 + count}`,
    "github.run_number": `${100 + count}`,
    "github.run_attempt": "1",
    ...(trigger.event === "push" && { "github.event.after": sha, "github.event.head_commit.id": sha }),
    ...(trigger.event === "merge_group" && {
      "github.event.merge_group.head_sha": sha,
      "github.event.merge_group.head_ref": `refs/heads/${ref}`,
    }),
  });
}

export interface Membership {
  /** In lower case, since GitHub ignores case in groups. */
  readonly group: string;
  readonly isKnown: boolean;
  readonly cancels: boolean;
}

/** The group that a run, or its lane's first job, joins. Undefined if the lane does not run. */
export function membershipOf({ concurrency, lane }: Grouping, run: Facts): Membership | undefined {
  if (lane?.when && !canHold(lane.when.$node, run)) return undefined;
  const [facts = run] = lane ? factsPerCell(lane, run) : [];
  const group = resolve(concurrency.group, facts);
  const cancels = decide(nodeOf(concurrency.cancelInProgress ?? false), facts).truth === true;
  return { group: show(group).toLowerCase(), isKnown: !isUnknown(group), cancels };
}

/** Whether one of these values is part of the group's name in every run. */
export function alwaysHolds({ concurrency }: Grouping, ...paths: string[]): boolean {
  const group = nodeOf(concurrency.group);
  const parts = group.kind === "template" ? group.parts : [group];
  return parts.some((part) => typeof part !== "string" && paths.includes(pathOf(part) ?? ""));
}

function sampleOf(pattern: string): string {
  return pattern.replace(/^\*+$/, "main").replace(/\*+/g, "1");
}

export function describePush({ trigger, branch }: SampleRun): string {
  if (trigger.event !== "push") return "push to a pull request";
  const pattern = trigger.branches?.find((one) => sampleOf(one) === branch);
  return `push to ${pattern ?? "a branch"}`;
}
