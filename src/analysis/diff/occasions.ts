import { unique, uniqueBy } from "../../common/objects";
import { pathOf } from "../../expr/node";
import { visitData } from "../../expr/walk";
import { labelsAskedFor } from "../../model/labels";
import type { Pipeline } from "../../model/pipeline";
import { BUILD_SOURCES } from "../events/buildkite";
import { type Filters, namedBranches, typesOf } from "../events/filters";
import type { Occasion } from "../events/occasion";
import { code } from "./markdown";

/** An event to plan both versions for. */
export interface Scenario {
  /** As it stands after "runs on". */
  readonly words: string;
  readonly occasion: Occasion;
  /** The wider scenario that this is a case of. A change that both show is said once. */
  readonly within?: Scenario;
}

const EVENT_WORDS: Readonly<Record<string, string | undefined>> = {
  schedule: "every scheduled run",
  workflow_dispatch: "a manual run",
  merge_group: "the merge queue",
  workflow_call: "a call from another workflow",
};

const MOST_CASES = 12;

/** The events that tell two versions of a pipeline apart: each trigger, and each branch and label that they name. */
export function scenariosOf(versions: readonly Pipeline[]): Scenario[] {
  const triggers: readonly Filters[] =
    versions[0]!.targets[0] === "github"
      ? versions.flatMap((version) => version.triggers)
      : (Object.keys(BUILD_SOURCES) as Occasion["event"][]).map((event) => ({ event }));
  const labels = unique(
    versions.flatMap(({ nodes }) => [labelsAskedFor(nodes)].filter((asked) => asked !== "any").flat()),
  );
  const scenarios = unique(triggers.map(({ event }) => event)).flatMap((event): Scenario[] => {
    const own = triggers.filter((trigger) => trigger.event === event);
    if (event === "push") return pushes(own, versions);
    if (event === "pull_request" || event === "pull_request_target")
      return pullRequests(own, [...labels, ...comparedWith(versions, /^build\.pull_request\.labels$/)]);
    return [{ words: EVENT_WORDS[event] ?? code(event), occasion: { event } }];
  });
  return uniqueBy(scenarios, ({ occasion }) => JSON.stringify(occasion));
}

function pushes(triggers: readonly Filters[], versions: readonly Pipeline[]): Scenario[] {
  const push = (ref: string, words: string, within?: Scenario): Scenario => ({
    words,
    occasion: { event: "push", ref },
    within,
  });
  const sample = (pattern: string): string[] => (/[![?+\\]/.test(pattern) ? [] : [pattern.replace(/\*+/g, "1")]);
  const any = push("a-branch-that-nothing-names", "every push");
  const tested = comparedWith(versions, /^(github\.ref(_name)?|build\.branch)$/).flatMap((name) =>
    name.startsWith("refs/tags/") ? [] : [name.replace("refs/heads/", "")],
  );
  const patterns = unique([
    ...triggers.flatMap((trigger) => [
      ...namedBranches(trigger),
      ...(trigger.branches ?? []),
      ...(trigger.branchesIgnore ?? []),
    ]),
    ...tested,
  ]);
  const tags = unique(triggers.flatMap((trigger) => trigger.tags ?? []));
  const anyTag = push("refs/tags/a-tag-that-nothing-names", "a pushed tag", any);
  return [
    any,
    ...patterns
      .slice(0, MOST_CASES)
      .flatMap((pattern) => sample(pattern).map((name) => push(name, `every push to ${code(pattern)}`, any))),
    anyTag,
    ...tags
      .slice(0, MOST_CASES)
      .flatMap((pattern) => sample(pattern).map((name) => push(`refs/tags/${name}`, `a tag ${code(pattern)}`, anyTag))),
  ];
}

function pullRequests(triggers: readonly Filters[], labels: readonly string[]): Scenario[] {
  const { event } = triggers[0]!;
  const types = triggers.flatMap((trigger) => typesOf(trigger)!);
  const suffix = event === "pull_request" ? "" : ` (${event})`;
  const pull = (words: string, occasion: Omit<Occasion, "event">, within?: Scenario): Scenario => ({
    words: words + suffix,
    occasion: { event, action: types.includes("synchronize") ? "synchronize" : types[0], ...occasion },
    within,
  });
  const any = pull(types.includes("synchronize") ? "every pull request" : `a pull request that is ${types[0]}`, {});
  return [
    any,
    pull("a fork's pull request", { fork: true }, any),
    pull("a draft pull request", { draft: true }, any),
    ...unique(labels)
      .slice(0, MOST_CASES)
      .flatMap((label) => {
        const labelled = pull(`a pull request with the label ${code(label)}`, { labels: [label] }, any);
        return [
          labelled,
          pull(`a fork's pull request with the label ${code(label)}`, { labels: [label], fork: true }, labelled),
        ];
      }),
  ];
}

/** The texts that lanes' conditions compare a value with. */
function comparedWith(versions: readonly Pipeline[], path: RegExp): string[] {
  const texts: string[] = [];
  visitData(
    versions.map(({ nodes }) => nodes),
    (node) => {
      if (
        node.kind === "compare" &&
        path.test(pathOf(node.left) ?? "") &&
        node.right.kind === "literal" &&
        typeof node.right.value === "string"
      )
        texts.push(node.right.value);
    },
  );
  return texts;
}
