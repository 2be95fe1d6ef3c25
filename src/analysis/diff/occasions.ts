import { toList, unique, uniqueBy } from "../../common/objects";
import { literalText, type Node, pathOf } from "../../expr/node";
import { nodesIn } from "../../expr/walk";
import type { Target } from "../../model/declared";
import { labelsAskedFor } from "../../model/labels";
import { allNodes } from "../../model/nodes";
import { firstTarget, type Pipeline } from "../../model/pipeline";
import { DEFAULT_PULL_REQUEST_TYPES } from "../../model/trigger";
import { written } from "../../model/describe";
import { BUILD_SOURCES } from "../../model/events/buildkite";
import { exampleOf, type Filters, typesOf } from "../../model/events/filters";
import { changesLabel, type Occasion } from "../../model/events/occasion";
import { code } from "./markdown";

/** An event to plan both versions for. */
export interface Scenario {
  /** As it stands after "runs on". */
  readonly words: string;
  readonly occasion: Occasion;
  /** The wider scenario that this is a case of. A change that both show is said once. */
  readonly within?: Scenario;
  /** As it stands after "except". A case without this is too rare to be named as an exception. */
  readonly asException?: string;
}

const EVENT_WORDS: Readonly<Record<string, string | undefined>> = {
  schedule: "every scheduled run",
  workflow_dispatch: "a manual run",
  merge_group: "the merge queue",
  workflow_call: "a call from another workflow",
};

/** What can start a file's pipeline. Buildkite keeps that in its settings, so any build may. */
const TRIGGERS: Readonly<Record<Target, (version: Pipeline) => readonly Filters[]>> = {
  github: ({ triggers }) => triggers,
  buildkite: (version) =>
    (Object.keys(BUILD_SOURCES) as Occasion["event"][])
      .filter((event) => event !== "merge_group" || namesMergeQueue(version))
      .map((event) => ({ event })),
};

const REF = /^(github\.ref(_name)?|build\.branch)$/;
const MOST_CASES = 12;
const UNNAMED = "that-nothing-names";

/** The events that tell two versions of a pipeline apart: each trigger, and each type, branch and label that they name. */
export function scenariosOf(versions: readonly Pipeline[]): Scenario[] {
  const triggers = versions.flatMap((version) => TRIGGERS[firstTarget(version)](version));
  const scenarios = unique(triggers.map(({ event }) => event)).flatMap((event): Scenario[] => {
    const own = triggers.filter((trigger) => trigger.event === event);
    if (event === "push") return pushes(own, versions);
    if (event === "pull_request" || event === "pull_request_target") return pullRequests(own, versions);
    const any = { words: EVENT_WORDS[event] ?? code(event), occasion: { event } };
    const types = few(own.flatMap((trigger) => trigger.types ?? []));
    return [
      any,
      ...types.map((action) => ({
        words: `${any.words} of the type ${code(action)}`,
        occasion: { event, action },
        within: any,
      })),
    ];
  });
  return uniqueBy(scenarios, ({ occasion }) => JSON.stringify(occasion));
}

/** Few Buildkite pipelines build a merge queue, so it is tried only where a condition tells it from other builds. */
function namesMergeQueue({ nodes }: Pipeline): boolean {
  const conditions = allNodes(nodes).map((node) =>
    node.kind === "lane" ? [] : [node.when?.$node, node.attributes.if, node.attributes.branches],
  );
  return /merge_queue|merge_group|gh-readonly-queue/i.test(JSON.stringify(conditions));
}

function pushes(triggers: readonly Filters[], versions: readonly Pipeline[]): Scenario[] {
  const push = (ref: string, words: string, within?: Scenario): Scenario => ({
    words,
    occasion: { event: "push", ref },
    within,
    asException: words,
  });
  const conditions = conditionsOf(versions);
  const ofSteps = versions
    .flatMap(({ nodes }) => allNodes(nodes))
    .flatMap((node) => (node.kind === "lane" ? [] : toList(node.attributes.branches ?? [])))
    .flatMap((patterns) => written(patterns).trim().split(/\s+/));
  const branches = few([...branchesOf(triggers), ...ofSteps, ...branchesTestedIn(conditions)]);
  const tags = [
    ...triggers.flatMap((trigger) => trigger.tags ?? trigger.tagsIgnore ?? []),
    ...comparedWith(conditions, REF).flatMap((name) => /^refs\/tags\/([^*].*)/.exec(name)?.[1] ?? []),
  ];
  const any = push(`a-branch-${UNNAMED}`, "every push");
  const anyTag = push(`refs/tags/a-tag-${UNNAMED}`, "a pushed tag", any);
  return [
    any,
    ...branches.map((pattern) => push(exampleOf(pattern), `every push to ${code(pattern)}`, any)),
    anyTag,
    ...few(tags).map((pattern) => push(`refs/tags/${exampleOf(pattern)}`, `a tag ${code(pattern)}`, anyTag)),
  ];
}

function pullRequests(triggers: readonly Filters[], versions: readonly Pipeline[]): Scenario[] {
  const { event } = triggers[0]!;
  const types = unique(triggers.flatMap((trigger) => typesOf(trigger)!));
  const action = types.includes("synchronize") ? "synchronize" : types[0];
  const pull = (
    words: string,
    occasion: Omit<Occasion, "event">,
    within?: Scenario,
    asException?: string,
  ): Scenario => ({
    words: event === "pull_request" ? words : `${words} (${event})`,
    occasion: { event, action, ...occasion },
    within,
    asException,
  });
  const any = pull(action === "synchronize" ? "every pull request" : `a pull request that is ${action}`, {});

  const asked = versions.flatMap(({ nodes }) => [labelsAskedFor(nodes)].filter((labels) => labels !== "any").flat());
  const byLabel = few([...asked, ...comparedWith(conditionsOf(versions), /^build\.pull_request\.labels$/)]).flatMap(
    (label) => {
      const [words, labels] = [`the label ${code(label)}`, [label]];
      const labelled = pull(`a pull request with ${words}`, { labels }, any, `with ${words}`);
      return [
        labelled,
        pull(`a fork's pull request with ${words}`, { labels, fork: true }, labelled, "from a fork"),
        ...(types.includes("labeled") ? [pull(`adding ${words}`, { labels, action: "labeled" }, labelled)] : []),
      ];
    },
  );
  const isUsual = (type: string): boolean =>
    DEFAULT_PULL_REQUEST_TYPES.includes(type) && triggers.every((trigger) => typesOf(trigger)!.includes(type));
  const byType = types
    .filter((type) => !isUsual(type))
    .map((type) => {
      const words =
        type === "labeled" && byLabel.length > 0 ? "adding any other label" : `a pull request that is ${type}`;
      return pull(words, { action: type, labels: changesLabel(type) ? [UNNAMED] : [] }, any);
    });
  const bases = few([
    ...branchesOf(triggers),
    ...comparedWith(conditionsOf(versions), /(^github\.base_ref|\.base\.ref|\.base_branch)$/),
  ]);
  const byBase = bases.map((base) => pull(`a pull request into ${code(base)}`, { base: exampleOf(base) }, any));
  return [
    any,
    pull("a fork's pull request", { fork: true }, any, "from a fork"),
    pull("a draft pull request", { draft: true }, any, "a draft"),
    ...byLabel,
    ...byType,
    ...byBase,
    ...(bases.length > 0 ? [pull("a pull request into any other branch", { base: UNNAMED }, any)] : []),
  ];
}

/** The branches that push triggers name, and that the expressions in `data` test for. */
export function branchesNamedIn(triggers: readonly Filters[], data: unknown): string[] {
  return few([...branchesOf(triggers), ...branchesTestedIn(data)]);
}

function branchesTestedIn(data: unknown): string[] {
  return comparedWith(data, REF).flatMap((name) =>
    /^refs\/(?!heads\/.)/.test(name) ? [] : name.replace("refs/heads/", ""),
  );
}

function conditionsOf(versions: readonly Pipeline[]): unknown {
  return versions.flatMap(({ nodes }) => allNodes(nodes).map(({ when }) => when));
}

function branchesOf(triggers: readonly Filters[]): string[] {
  return triggers.flatMap(({ branches, branchesIgnore }) => branches ?? branchesIgnore ?? []);
}

/** A pattern that excludes names a case as well as one that includes. */
function few(patterns: readonly string[]): string[] {
  return unique(patterns.map((pattern) => pattern.replace(/^!/, "")).filter(Boolean)).slice(0, MOST_CASES);
}

/** The texts that the expressions in `data` compare a value with. One that it must start with ends in "*". */
function comparedWith(data: unknown, path: RegExp): string[] {
  const textFor = (value: Node | undefined, other: Node | undefined, end = ""): string[] => {
    const text = literalText(other);
    return value && text !== undefined && path.test(pathOf(value) ?? "") ? [text + end] : [];
  };
  return nodesIn(data).flatMap((node) => {
    if (node.kind === "compare") return textFor(node.left, node.right);
    return node.kind === "call" && node.name.toLowerCase() === "startswith"
      ? textFor(node.args[0], node.args[1], "*")
      : [];
  });
}
