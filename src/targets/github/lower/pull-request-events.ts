import { unique } from "../../../common/objects";
import type { Report } from "../../../diagnostics/problem";
import { actionIs, eventIs, eventLabelIs } from "../../../expr/facts";
import { allOf, anyOf, FALSE, knownTruth, negate } from "../../../expr/logic";
import { call, conditional, expression, literal, type Node, nodeOf, ref, template } from "../../../expr/node";
import { asksAboutDrafts, isForOtherLabels, labelsAskedFor } from "../../../model/labels";
import type { Lane } from "../../../model/lane";
import type { Concurrency } from "../../../model/pipeline";
import { DEFAULT_PULL_REQUEST_TYPES, isPullRequestTrigger, type Trigger } from "../../../model/trigger";
import type { Workflow } from "./lower";
import { decidesAlone, narrow } from "./narrow";
import { withRelays } from "./relay";
import { actionsOf, maySkipOnClosing, refuseSkippedActions } from "./skipped-actions";
import { supersedeGroup } from "./supersede";

/**
 * Listens for the labels that conditions ask about, for the end of a draft if they ask about that and, under `supersede()`, for closing.
 * GitHub cannot filter labels at the trigger, so any other label starts a run too, which must test nothing, cancel
 * nothing and change no verdict.
 */
export function handlePullRequestEvents(workflow: Workflow, report: Report): Workflow {
  const supersedes = workflow.concurrency?.intent === "supersede";
  const own = workflow.triggers.filter(isPullRequestTrigger);
  const labels = own.length > 0 ? labelsAskedFor(workflow.nodes) : [];
  const onlyCancels = supersedes && own.length > 0 && !own.some(({ types }) => types?.includes("closed"));
  const asked = [
    ...(labels.length > 0 ? ["labeled"] : []),
    ...(own.length > 0 && asksAboutDrafts(workflow.nodes) ? ["ready_for_review"] : []),
  ];
  const listen = (trigger: Trigger): Trigger => {
    const added = [...(trigger.types ? [] : asked), ...(onlyCancels ? ["closed"] : [])];
    return isPullRequestTrigger(trigger) && added.length > 0
      ? { ...trigger, types: unique([...(trigger.types ?? DEFAULT_PULL_REQUEST_TYPES), ...added]) }
      : trigger;
  };
  const triggers = workflow.triggers.map(listen);

  // A called workflow sees its caller's event. Sitting that out would leave the caller green.
  const uncalled = triggers.some(({ event }) => event === "workflow_call")
    ? call("contains", ref("github", "workflow_ref"), literal(`/${workflow.files.github}@`))
    : undefined;
  // Issues and discussions have the same actions.
  const onPullRequest = (action: string): Node =>
    allOf(
      triggers.some(mayAlsoSay) ? eventIs(...own.map(({ event }) => event)) : undefined,
      uncalled,
      actionIs(action),
    );
  const hearsLabels =
    labels !== "any" &&
    labels.length > 0 &&
    triggers.some((trigger) => isPullRequestTrigger(trigger) && trigger.types?.includes("labeled"));
  const otherLabel = hearsLabels
    ? allOf(onPullRequest("labeled"), ...labels.map((label) => negate(eventLabelIs(label))))
    : FALSE;
  const closing = onlyCancels ? onPullRequest("closed") : FALSE;
  const idle = anyOf(closing, otherLabel);
  const wanted = lanesForOtherLabels(workflow, report);
  const listening = { ...workflow, triggers };
  refuseSkippedActions(listening, report);
  // Its author's lanes for closing still run, but their passing says nothing of the tests.
  const untested = !onlyCancels && maySkipOnClosing(listening) ? anyOf(onPullRequest("closed"), idle) : idle;
  return {
    ...listening,
    concurrency: supersedes ? supersedeGroup(listening, otherLabel) : groupApart(workflow, otherLabel),
    nodes:
      knownTruth(untested) === false
        ? workflow.nodes
        : sitOut(listening, { idle, untested, otherLabel, closing }, wanted),
  };
}

/** In the pipeline's own group, another label's run would cancel the tests, displace them, or hold them up. */
function groupApart({ name, concurrency }: Workflow, otherLabel: Node): Concurrency | undefined {
  if (!concurrency || knownTruth(otherLabel) === false) return concurrency;
  const own = template([`${name}-run-`, ref("github", "run_id")]);
  return { ...concurrency, group: expression(conditional(otherLabel, own, nodeOf(concurrency.group))) };
}

function mayAlsoSay({ event }: Trigger): boolean {
  return ["issues", "discussion", "milestone", "project", "workflow_call"].includes(event);
}

/** The lanes whose author listens for labels and means them for those that nothing names. */
function lanesForOtherLabels(workflow: Workflow, report: Report): Set<Lane> {
  const { triggers, nodes } = workflow;
  const types = actionsOf(workflow);
  const lanes = types.includes("labeled") ? nodes.filter(isForOtherLabels) : [];
  if (nodes.some(({ role }) => role === "all-green") && triggers.length === 1 && types.length === 1)
    for (const { id, origin } of lanes)
      report(
        origin,
        `Lane "${id}" is for labels that nothing names, and with allGreen() no lane runs for those. Move it to a pipeline of its own.`,
      );
  return new Set(lanes);
}

/** Conditions on a run. `untested` includes `idle`, which is one of the last two. */
interface Runs {
  /** It gives no verdict of its own. */
  readonly untested: Node;
  /** None of the author's lanes is meant to run in it. */
  readonly idle: Node;
  readonly otherLabel: Node;
  readonly closing: Node;
}

function sitOut(workflow: Workflow, { untested, idle, otherLabel, closing }: Runs, wanted: ReadonlySet<Lane>): Lane[] {
  if (workflow.nodes.some(({ role }) => role === "all-green")) return withRelays(workflow, idle, untested);
  // What a run for closing has skipped stands after reopening, unless that tests the commit again.
  const retests = workflow.triggers.filter(isPullRequestTrigger).every(({ types }) => types?.includes("reopened"));
  const disguised = retests ? otherLabel : idle;
  // A skipped job counts as passed and replaces the last check of its name, so these lanes are renamed meanwhile.
  return workflow.nodes.map((lane) => {
    if (wanted.has(lane)) return narrow(lane, negate(closing));
    const skipped = decidesAlone(lane) ? narrow(lane, negate(idle)) : lane;
    // A skipped matrix or call reports under a name that none of its jobs has.
    return knownTruth(disguised) === false || lane.matrix || lane.call ? skipped : renamed(skipped, disguised);
  });
}

function renamed(lane: Lane, idle: Node): Lane {
  const name = lane.name === undefined ? literal(lane.id) : nodeOf(lane.name);
  return { ...lane, name: expression(conditional(idle, template([name, " (not run)"]), name)) };
}
