import { nodeOf, pathOf } from "../expr/node";
import { lanesOf } from "../model/nodes";
import type { Pipeline } from "../model/pipeline";
import { isPullRequestTrigger } from "../model/trigger";
import { factsPerCell } from "../model/plan/cells";
import { decide, resolve } from "../expr/evaluate/explore";
import type { Facts } from "../expr/evaluate/facts";
import { concatenate, isUnknown, show } from "../expr/evaluate/unknown";
import { exampleOf, type Filters, mayTakeName, namedBranches, takesKind, typesOf } from "../model/events/filters";
import { githubFacts } from "../model/events/github";
import { LaneOutcomes } from "../model/plan/lanes";
import type { Grouping } from "./subject";

// The concurrency rules compare the groups of made-up runs that differ as real ones would.

export const USUAL_DEFAULT_BRANCHES = ["main", "master", "develop", "dev", "trunk"];

export interface SampleRun {
  readonly trigger: Filters;
  readonly branch: string;
  /** For a pull request. The default is a push to it. */
  readonly action?: string;
  /** The label that the action adds. Without it, it may be any. */
  readonly label?: string;
  /** The pull request's number. */
  readonly pull?: number;
}

/** A run for each kind of push that the workflow takes: to a branch, and to a pull request. */
export function samplePushes({ triggers }: Pipeline): SampleRun[] {
  return triggers.flatMap((trigger): SampleRun[] => {
    if (isPullRequestTrigger(trigger))
      return typesOf(trigger)?.includes("synchronize") ? [{ trigger, branch: "topic" }] : [];
    if (trigger.event !== "push" || !takesKind(trigger, "branch")) return [];
    const names = trigger.branches?.map(sampleOf) ?? ["main", "topic"];
    return names.filter((name) => mayTakeName(trigger, "branch", name)).map((branch) => ({ trigger, branch }));
  });
}

/** Runs with another `count` are for another commit. */
function factsOf(
  workflow: Pipeline,
  { trigger, branch, action = "synchronize", label, pull: number = 7 }: SampleRun,
  count: number,
): Facts {
  const [sha, before] = [`commit-${count}`, `commit-${count - 1}`];
  const isPull = isPullRequestTrigger(trigger);
  const { event } = trigger;
  const ref = event === "merge_group" ? `gh-readonly-queue/${branch}/pr-7-${sha}` : branch;
  const pull = { number, id: 7000 + number, head: { sha }, merge_commit_sha: `merge-${count}` };
  // This event runs on the default branch, which a push to the pull request does not move.
  const checkedOut = event === "pull_request_target" ? "default-branch" : sha;
  const facts = githubFacts(workflow, trigger, {
    event,
    action: isPull ? action : undefined,
    ref,
    base: isPull || event === "merge_group" ? namedBranches(trigger)[0] : undefined,
    fork: false,
    draft: false,
    inputs: {},
    repository: "owner/name",
    payload: {
      repository: { default_branch: USUAL_DEFAULT_BRANCHES.includes(branch) ? branch : "main" },
      ...(isPull && { number, pull_request: pull }),
      ...((isPull || event === "push") && { before, after: sha }),
    },
  });
  return facts.with({
    "github.sha": checkedOut,
    "github.workflow_sha": checkedOut,
    "github.workflow_ref": () => concatenate(["workflow@", facts.read(["github", "ref"])]),
    ...(label !== undefined && { "github.event.label.name": label }),
    "github.repository_id": "70",
    "github.run_id": `${9000 + count}`,
    "github.run_number": `${100 + count}`,
    "github.run_attempt": "1",
    "github.event.head_commit.id": event === "push" ? sha : undefined,
    "github.event.merge_group.head_sha": event === "merge_group" ? sha : undefined,
    "github.event.merge_group.head_ref": event === "merge_group" ? `refs/heads/${ref}` : undefined,
  });
}

/** Which lanes a run takes. */
export function outcomesOf(workflow: Pipeline, run: SampleRun): LaneOutcomes {
  return new LaneOutcomes(lanesOf(workflow.nodes), { facts: factsOf(workflow, run, 1) });
}

export interface Membership {
  /** In lower case, since GitHub ignores case in groups. */
  readonly group: string;
  readonly isKnown: boolean;
  readonly cancels: boolean;
  /** True also where only a run can tell. */
  readonly mayCancel: boolean;
  /** False where only a run can tell whether the lane runs. */
  readonly isSure: boolean;
}

/** The group that a run, or its lane's first job, joins. Undefined if the lane does not run. */
type MembershipOf = (grouping: Grouping, run: SampleRun, count: number) => Membership | undefined;

/** Each run is worked out once, for all of the workflow's groups. */
export function membershipsIn(workflow: Pipeline): MembershipOf {
  const known = new Map<string, { readonly facts: Facts; readonly lanes: LaneOutcomes }>();
  const start = (facts: Facts) => ({ facts, lanes: new LaneOutcomes(lanesOf(workflow.nodes), { facts }) });
  return ({ concurrency, lane }, run, count) => {
    const key = JSON.stringify([run, count]);
    const sample = known.get(key) ?? start(factsOf(workflow, run, count));
    known.set(key, sample);
    const runs = !lane || sample.lanes.of(lane.id).runs;
    if (runs === false) return undefined;
    const [facts = sample.facts] = lane ? factsPerCell(lane, sample.facts) : [];
    const group = resolve(concurrency.group, facts);
    const { truth } = decide(nodeOf(concurrency.cancelInProgress ?? false), facts);
    const [cancels, mayCancel] = [truth === true, truth !== false];
    return { group: show(group).toLowerCase(), isKnown: !isUnknown(group), cancels, mayCancel, isSure: runs === true };
  };
}

/** Whether one of these values is part of the group's name in every run. */
export function alwaysHolds({ concurrency }: Grouping, ...paths: string[]): boolean {
  const group = nodeOf(concurrency.group);
  const parts = group.kind === "template" ? group.parts : [group];
  return parts.some((part) => typeof part !== "string" && paths.includes(pathOf(part) ?? ""));
}

function sampleOf(pattern: string): string {
  return /^\*+$/.test(pattern) ? "main" : exampleOf(pattern);
}

export function describePush({ trigger, branch }: SampleRun): string {
  if (trigger.event !== "push") return "push to a pull request";
  const pattern = trigger.branches?.find((one) => sampleOf(one) === branch);
  return `push to ${pattern ?? "a branch"}`;
}
