import { unique } from "../../common/objects";
import { entryOf } from "../../expr/github/operators";
import { knownTruth } from "../../expr/logic";
import type { Node } from "../../expr/node";
import { refsIn, someNode } from "../../expr/walk";
import type { Declared } from "../../model/declared";
import { GITHUB_EVENTS } from "../../model/github-schema";
import { allNodes, describeNode } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import { flattenSteps } from "../../model/step";
import { listed, quote } from "../describe";
import { canHold } from "../evaluate/explore";
import { Facts } from "../evaluate/facts";
import { oneOf } from "../evaluate/unknown";
import { BUILD_SOURCES } from "../events/buildkite";
import type { Filters } from "../events/filters";
import { githubFacts } from "../events/github";
import { payloadHas } from "../events/payload";
import type { Hit, Rule } from "../rule";
import type { Subject } from "../subject";

export const deadCondition: Rule<"dead-condition"> = {
  id: "dead-condition",
  summary: "A condition, or one branch of it, that no trigger can make true",
  *find(subject) {
    const { declared } = subject;
    const triggers = triggersOf(subject);
    let runs: readonly Facts[] | undefined;
    const verdicts = new Map<string, boolean>();
    const isDead = (node: Node): boolean => {
      const key = JSON.stringify(node);
      runs ??= triggers.length > 0 ? triggers.map((trigger) => githubFacts(declared, trigger)) : [ANY_BUILD];
      if (!verdicts.has(key)) verdicts.set(key, !runs.some((facts) => canHold(node, facts)));
      return verdicts.get(key)!;
    };
    for (const { condition, within, who } of conditionsOf(declared)) {
      if (isSwitchedOff(condition)) continue;
      const hit = (part: Node, severity: Hit["severity"], effect: string): Hit => ({
        severity,
        within,
        key: ["if"],
        ...explain(part, triggers, effect),
      });
      if (isDead(condition)) {
        const part = (condition.kind === "and" && condition.operands.find(isDead)) || condition;
        // A step may be shared with pipelines in which it does run.
        yield hit(part, within.length === 1 ? "error" : "warning", `${who} never runs`);
      } else {
        for (const branch of deadBranches(condition, isDead))
          yield hit(branch, "warning", `${who} has a dead branch in its condition`);
      }
    }
  },
};

const ANY_BUILD = new Facts([{ "build.source": oneOf("build.source", unique(Object.values(BUILD_SOURCES).flat())) }]);

/** Buildkite leaves types to its settings, and marks a push to a branch with a pull request as that pull request's. */
function triggersOf({ declared, workflow }: Subject): Filters[] {
  const own = declared.targets.includes("buildkite")
    ? declared.triggers.filter(({ only }) => (workflow ? only === "buildkite" : only !== "github"))
    : [];
  const loose = own.flatMap((trigger): Filters[] => {
    const anyPullRequest = { event: "pull_request", types: GITHUB_EVENTS.pull_request.types } as const;
    if (trigger.event === "pull_request") return [{ ...trigger, ...anyPullRequest }];
    return trigger.event === "push" ? [trigger, anyPullRequest] : [trigger];
  });
  return [...(workflow?.triggers ?? []), ...loose];
}

function* conditionsOf({ nodes }: Pipeline): Iterable<{ condition: Node; within: Declared[]; who: string }> {
  for (const node of allNodes(nodes)) {
    const who = describeNode(node);
    if (node.when) yield { condition: node.when.$node, within: [node], who };
    if (node.kind !== "lane") continue;
    for (const step of flattenSteps(node.steps))
      if (step.when) yield { condition: step.when.$node, within: [node, step], who: `A step of lane "${node.id}"` };
  }
}

/** `false`, or `false && ...`, says what its author means. */
function isSwitchedOff(node: Node): boolean {
  return knownTruth(node) === false || (node.kind === "and" && node.operands.some(isSwitchedOff));
}

function deadBranches(node: Node, isDead: (node: Node) => boolean): Node[] {
  if (node.kind !== "and" && node.kind !== "or") return [];
  return node.operands.flatMap((operand) => {
    if (node.kind === "and" || !isDead(operand)) return deadBranches(operand, isDead);
    const cause = (operand.kind === "and" && operand.operands.find(isDead)) || operand;
    return isSwitchedOff(operand) || isGuard(cause) ? [] : [cause];
  });
}

/** As in `github.event_name != 'pull_request' || ...`, which only keeps the other branch to the events that it is for. */
function isGuard(node: Node): boolean {
  return (
    node.kind === "not" ||
    (node.kind === "compare" && (node.operator === "!=" || someNode(node.right, (side) => knownTruth(side) === false)))
  );
}

function explain(part: Node, triggers: readonly Filters[], effect: string): Pick<Hit, "message" | "fix"> {
  const events = listed(unique(triggers.map(({ event }) => event)), "or");
  const paths = refsIn({ $node: part }).map((path) => path.map((key) => key.toLowerCase()));
  const absent = paths.find(
    ([context, event, key = ""]) =>
      context === "github" && event === "event" && !triggers.some((one) => payloadHas(one.event, key)),
  );
  const input = paths.find(
    ([context, name]) =>
      context === "inputs" && triggers.some(({ inputs }) => entryOf(inputs, name ?? "")?.type === "boolean"),
  );
  const message = `${effect}: ${quote(part)} is never true${events && ` on ${events}`}`;
  if (absent)
    return {
      message: `${message}, where there is no github.event.${absent[2]}.`,
      fix: `Add a trigger whose event has ${absent[2]}, or remove the test.`,
    };
  if (part.kind === "compare" && part.left.kind === "not")
    return { message: `${message}, since ! applies before the comparison.`, fix: "Write a != b, or !(a == b)." };
  if (input && part.kind === "compare" && part.right.kind === "literal" && typeof part.right.value === "string")
    return {
      message: `${message}, since a boolean input equals no such text.`,
      fix: "Test the input itself, with no comparison.",
    };
  return {
    message: `${message}.`,
    fix: "Correct or remove the test, or add the trigger, type or branch that it waits for.",
  };
}
