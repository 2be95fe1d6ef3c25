import { isDeepStrictEqual } from "node:util";
import type { Report } from "../../../diagnostics/problem";
import { allOf, anyOf, negate } from "../../../expr/logic";
import { literal, type Node, pathOf } from "../../../expr/node";
import { refsIn } from "../../../expr/walk";
import type { Lane } from "../../../model/lane";
import { DEFAULT_PULL_REQUEST_TYPES, isPullRequestTrigger } from "../../../model/trigger";
import type { Workflow } from "./lower";

/** The first two bring a commit that has no verdict yet. A run for closing relays the verdict. */
const HARMLESS: readonly string[] = ["opened", "synchronize", "closed"];
const CHANGED_BY_CLOSING = /^github\.event\.pull_request\.(state|closed_at|merged|merged_at|merged_by)\b/;

/** A lane that tests a push and skips an edit would let an edit of the title turn a failed check green. */
export function refuseSkippedActions(workflow: Workflow, report: Report): void {
  const actions = actionsOf(workflow).filter((action) => !HARMLESS.includes(action));
  for (const { id, origin, when } of watchedLanes(workflow)) {
    const action = when && actions.find((one) => sitsOut(when.$node, one));
    if (action === undefined) continue;
    report(
      origin,
      `Lane "${id}" is skipped when the pull request is "${action}", and the all-green lane would then pass in place of its result. Remove that test from its condition, or "${action}" from the trigger's types, or list the lane in allGreen()'s except.`,
    );
  }
}

/** Whether a run for closing may skip a lane that the all-green lane watches, and that an earlier run has tested. */
export function maySkipOnClosing(workflow: Workflow): boolean {
  const actions = actionsOf(workflow);
  if (!actions.includes("closed") || actions.every((action) => action === "closed")) return false;
  return watchedLanes(workflow).some(({ when }) => {
    if (!when) return false;
    return sitsOut(when.$node, "closed") || refsIn(when).some((path) => CHANGED_BY_CLOSING.test(path.join(".")));
  });
}

export function actionsOf({ triggers }: Workflow): string[] {
  return triggers.filter(isPullRequestTrigger).flatMap(({ types = DEFAULT_PULL_REQUEST_TYPES }) => types);
}

function watchedLanes({ nodes }: Workflow): Lane[] {
  const watched = new Set(nodes.flatMap(({ role, needs }) => (role === "all-green" ? needs : [])));
  // The lane that fails for want of approval is meant to give way to the one that the label approves.
  return nodes.filter(({ id, standsInFor }) => watched.has(id) && !standsInFor);
}

/** Whether a condition can hold for a push and fail for `action`. */
function sitsOut(condition: Node, action: string): boolean {
  return !isDeepStrictEqual(underEach(condition, ["synchronize", action]), underEach(condition, ["synchronize"]));
}

/** What is left of a condition when each test of the event's action has to hold for all of `actions`. */
function underEach(node: Node, actions: readonly string[]): Node {
  if (node.kind === "and" || node.kind === "or") {
    return (node.kind === "and" ? allOf : anyOf)(...node.operands.map((operand) => underEach(operand, actions)));
  }
  if (node.kind === "not") {
    const opposite = negate(node.operand);
    return opposite.kind === "not" ? opposite : underEach(opposite, actions);
  }
  if (node.kind !== "compare" || pathOf(node.left) !== "github.event.action") return node;
  const { operator, right } = node;
  if (right.kind !== "literal" || (operator !== "==" && operator !== "!=")) return node;
  return literal(actions.every((action) => (action === right.value) === (operator === "==")));
}
