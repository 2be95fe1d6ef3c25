import { eventIs, TOKEN_ENV } from "../../../expr/facts";
import { knownTruth, negate } from "../../../expr/logic";
import { freeName } from "../../../expr/names";
import { expression, type Node, ref, template } from "../../../expr/node";
import type { Lane } from "../../../model/lane";
import { fileOf, type Pipeline } from "../../../model/pipeline";
import { isSelfHosted } from "../../../model/runner";
import { runtimeBody, type Step } from "../../../model/step";
import { isPullRequestTrigger } from "../../../model/trigger";
import {
  PULL_REQUEST_STEP,
  RELAY_PERMISSIONS,
  RELAY_STEP,
  verdictCommand,
  type VerdictSpec,
} from "../../../runtime/verdict/spec";
import type { Workflow } from "./lower";
import { decidesAlone, narrow } from "./narrow";
import type { Output } from "../../output";
import { watching } from "./after-run";

// A pull request shows the checks of its commit's newest run, even if that run tests nothing. So there the all-green
// lane keeps its name and judges one more job, which relays the verdict of the run that did test the commit.

/** A hosted job may take six hours. */
const HOSTED_WAIT_MINUTES = 350;
/** The tests may need the very runner that is waiting for them. */
const SELF_HOSTED_WAIT_MINUTES = 2;

/** The lanes, with relays that run when `untested` holds. When `idle` does too, only they and the all-green ones run. */
export function withRelays(workflow: Workflow, idle: Node, untested: Node): Lane[] {
  const { nodes } = workflow;
  const taken = new Set(nodes.map(({ id }) => id.toLowerCase()));
  const relayOf = ({ id }: Lane): string => freeName(`${id}-relay`, "-", (wanted) => taken.has(wanted.toLowerCase()));
  const watchers = nodes.filter(({ role }) => role === "all-green");
  const isOnOwnRunners = watchers.some(({ routes }) => routes.some(({ runner }) => isSelfHosted(runner)));
  const spec: VerdictSpec = {
    version: 1,
    file: fileOf(workflow, "github"),
    waitMinutes: isOnOwnRunners ? SELF_HOSTED_WAIT_MINUTES : HOSTED_WAIT_MINUTES,
    checks: watchers.map((watcher) => ({ name: checkNameOf(watcher), relay: relayOf(watcher) })),
  };
  return nodes.flatMap((lane) => {
    const mayRunAnyway = decidesAlone(lane) || watchers.some(({ id }) => lane.needs.includes(id));
    if (!watchers.includes(lane)) return mayRunAnyway && knownTruth(idle) !== false ? narrow(lane, negate(idle)) : lane;
    const relay = relayLane(relayOf(lane), lane, untested, spec);
    return [relay, { ...lane, needs: [...lane.needs, relay.id], steps: [pullRequestStep(lane, workflow)] }];
  });
}

/** A relayed verdict goes stale when the tests are re-run, or outlast the wait. The retry workflow renews it. */
export function askForRefresh(pipeline: Pipeline, workflow: Workflow, output: Output): void {
  const events = relayedEvents(workflow);
  const relay = workflow.nodes.find(({ relays }) => relays);
  if (relay && events.length > 0) output.afterRun({ job: "refresh", ...watching(pipeline, relay.routes), events });
}

/** The events on which a label may start a run that only relays a verdict. */
export function relayedEvents({ nodes, triggers }: Workflow): string[] {
  if (!nodes.some(({ relays }) => relays)) return [];
  return triggers.flatMap((trigger) =>
    isPullRequestTrigger(trigger) && trigger.types?.includes("labeled") ? trigger.event : [],
  );
}

function relayLane(id: string, watcher: Lane, untested: Node, content: VerdictSpec): Lane {
  const { origin, routes } = watcher;
  return {
    kind: "lane",
    id,
    origin,
    comment: `In a run that tests nothing, ${watcher.id} reports what this finds in the run that tested the commit.`,
    relays: { when: untested, name: id },
    needs: [],
    when: expression(untested),
    routes,
    timeoutMinutes: content.waitMinutes + 5,
    permissions: RELAY_PERMISSIONS,
    steps: [
      {
        ...runtimeBody(verdictCommand, {
          spec: { name: verdictCommand.name, content },
          args: [`--check=${checkNameOf(watcher)}`],
        }),
        origin,
        name: expression(template([RELAY_STEP, ref("github", "event", "action")])),
        env: TOKEN_ENV,
      },
    ],
  };
}

export function pullRequestStep({ origin }: Lane, { triggers }: Workflow): Step {
  const events = triggers.filter(isPullRequestTrigger).map(({ event }) => event);
  return {
    kind: "run",
    origin,
    name: expression(template([PULL_REQUEST_STEP, ref("github", "event", "pull_request", "number")])),
    ...(events.length < triggers.length && { when: expression(eventIs(...events)) }),
    script: 'echo "The name of this step tells a later run whose verdict this is."',
  };
}

function checkNameOf({ id, name = id }: Lane): string {
  return String(name).trim();
}
