import { unique } from "../../common/objects";
import { exampleOf, refusalOf, typesOf } from "../../model/events/filters";
import { isTag } from "../../model/events/occasion";
import type { Pipeline } from "../../model/pipeline";
import { isPullRequestTrigger, type Trigger } from "../../model/trigger";
import { type SampleRun, USUAL_DEFAULT_BRANCHES } from "../sample-runs";
import { code } from "./markdown";
import { branchesNamedIn } from "./occasions";

/** Runs that a concurrency group may treat in a way of their own. */
export interface RunKind {
  /** Such as "a scheduled run". */
  readonly words: string;
  readonly event: Trigger["event"];
  readonly branch: string;
  /** What happens to a pull request. */
  readonly action?: string;
  /** The pull request's number, for one that only stands for a newer run. */
  readonly otherPull?: number;
}

const EVENT_WORDS: Readonly<Record<string, string | undefined>> = {
  schedule: "a scheduled run",
  workflow_dispatch: "a manual run",
  merge_group: "a merge queue's run",
};

/** The kinds of run that the versions have, with each branch that their triggers or their `groups` name. */
export function runKindsOf(versions: readonly Pipeline[], groups: unknown): RunKind[] {
  const triggers = versions.flatMap((version) => version.triggers);
  const pushes = triggers.filter(({ event }) => event === "push");
  const branches = branchesNamedIn(pushes, groups).filter((pattern) => !/^\*+$/.test(pattern));
  const named = USUAL_DEFAULT_BRANCHES.find((name) => branches.includes(name));
  const branch = named ?? "main";
  return unique(triggers.map(({ event }) => event)).flatMap((event): RunKind[] => {
    // A called workflow's event is its caller's.
    if (event === "workflow_call") return [];
    const own = triggers.filter((trigger) => trigger.event === event);
    if (own.some(isPullRequestTrigger)) return pullRequestKinds(event, own);
    if (event === "release") return [{ words: "a release's run", event, branch: "refs/tags/v1" }];
    if (event !== "push") return [{ words: EVENT_WORDS[event] ?? `a run for ${code(event)}`, event, branch }];
    const [tag = "*"] = pushes.flatMap(({ tags = [] }) => tags);
    return [
      ...(named ? [] : [{ words: "a run on the default branch", event, branch }]),
      ...branches.map((pattern) => ({ words: `a run on ${code(pattern)}`, event, branch: exampleOf(pattern) })),
      { words: "a run on any other branch", event, branch: "a-branch-that-nothing-names" },
      { words: "a tag's run", event, branch: `refs/tags/${exampleOf(tag)}` },
    ];
  });
}

/** Undefined if no trigger of the version starts such a run. */
export function sampleRunOf(kind: RunKind, { triggers }: Pipeline, count: number): SampleRun | undefined {
  const { event, branch, action, otherPull } = kind;
  const trigger = triggers.find((one) => one.event === event && !refusalOf(one, { event, ref: branch, action }));
  // A tag is pushed once, so each run has its own.
  return trigger && { trigger, branch: isTag(branch) ? `${branch}.${count}` : branch, action, pull: otherPull };
}

export function isPullRequest({ action }: RunKind): boolean {
  return action !== undefined;
}

export function isClosing({ action }: RunKind): boolean {
  return action === "closed";
}

function pullRequestKinds(event: Trigger["event"], triggers: readonly Trigger[]): RunKind[] {
  const types = triggers.flatMap((trigger) => typesOf(trigger) ?? []);
  const action = types.includes("synchronize") ? "synchronize" : types.find((type) => type !== "closed");
  const suffix = event === "pull_request" ? "" : ` (${event})`;
  const pull = { event, branch: "topic" };
  return [
    ...(action ? [{ ...pull, words: `a pull request's run${suffix}`, action }] : []),
    ...(action ? [{ event, branch: "other", otherPull: 8, words: `another pull request's run${suffix}`, action }] : []),
    { ...pull, words: `the run for a closed pull request${suffix}`, action: "closed" },
  ];
}
