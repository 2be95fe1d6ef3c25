import { unique } from "../../../common/objects";
import { asDataMap } from "../../../expr/node";
import { isFor } from "../../../model/declared";
import { groupBy } from "../../../common/group-by";
import { asksAboutDrafts, labelsAskedFor } from "../../../model/labels";
import { allNodes, dependenciesOf, lanesOf, nodesFor, type PipelineNode } from "../../../model/nodes";
import type { Pipeline } from "../../../model/pipeline";
import type { Runner } from "../../../model/runner";
import { DEFAULT_PULL_REQUEST_TYPES, type Trigger } from "../../../model/trigger";
import { written } from "../../../model/describe";
import { BUILD_SOURCES, buildkiteFacts } from "../../../model/events/buildkite";
import { refusalOf } from "../../../model/events/filters";
import { githubFacts } from "../../../model/events/github";
import type { Occasion } from "../../../model/events/occasion";
import { suppose } from "../../../model/events/suppose";
import { StepOrder } from "../../../model/step-order";
import { tagsOf, workOf } from "../../../model/step-work";
import { planJobs } from "../../../model/plan/jobs";
import { LaneOutcomes } from "../../../model/plan/lanes";
import { startsOtherWork, toPlan, uncounted, unsetVariables } from "../../../model/plan/result";
import { withLostAgentRetry } from "../lower/lost-agent";
import { untriggered } from "../no-trigger";
import { selectionFor } from "./selection";
import { StepOutcomes } from "./steps";
import type { Plan, PlanOptions } from "../../../model/plan/types";
import { judge, RUNS, skipped, type Verdict } from "../../../model/plan/verdict";

/** Plans the steps that Buildkite gets, and answers in the lanes and steps that `declared` has. */
export function planBuildkite(
  declared: Pipeline,
  steps: Pipeline,
  options: PlanOptions,
  runners: readonly Runner[],
): Plan {
  const triggers = declared.triggers.filter(isFor("buildkite"));
  const trigger = triggers.find(({ event }) => event === options.event);
  const { occasion, assumed } = suppose(options, trigger);
  const filters = trigger ?? { event: options.event };
  const facts = githubFacts(declared, filters, occasion).with(buildkiteFacts(declared, filters, occasion));
  const order = new StepOrder(steps.nodes);
  const { outputs } = options;
  // A lane that stands in for held ones can only fail, and steps that wait for it then do not run.
  const failing = lanesOf(declared.nodes).flatMap(({ id, standsInFor }) => (standsInFor ? [[id, "failure"]] : []));
  const results: PlanOptions["results"] = { ...Object.fromEntries(failing), ...options.results };
  const selected = selectionFor(declared, steps, occasion);
  const outcomes = new StepOutcomes(order, { facts, results, changed: occasion.changed, selected });

  // A lane becomes several steps that exclude one another. It runs if one of them does, and then asks what only a job can.
  const nodes = declared.imported ? steps.nodes : nodesFor("buildkite", declared.nodes);
  const byLane = groupBy(order.nodes, laneIdsOf);
  const byOrigin = groupBy(order.nodes, ({ origin }) => [origin]);
  const watchers = lanesOf(declared.selection ? nodes : []).flatMap(({ id, role }) => (role ? [id] : []));
  const uploaded = (id: string): Verdict =>
    watchers.includes(id)
      ? { runs: true, reason: "the build's own status stands in for it" }
      : bestOf((byLane.get(id) ?? []).map((step) => outcomes.of(step)));
  const lanes = lanesOf(nodes).map((lane) => ({ ...lane, needs: dependenciesOf(lane) }));
  const given = { facts, results, outputs, uploaded };
  const [expected, worst] = [new LaneOutcomes(lanes, given), new LaneOutcomes(lanes, { ...given, mayFail: true })];

  const nothing = order.nodes.every(
    (node) => node.kind === "wait" || node.kind === "group" || outcomes.of(node).uploaded.runs === false,
  );
  const filtered = trigger ? refusalOf(trigger, occasion) : `it has no ${options.event} trigger`;
  const isUntriggered = !declared.imported && judge(untriggered(declared), facts).runs === true;
  const refusal =
    noBuild(declared, trigger, occasion) ??
    (isUntriggered
      ? `${filtered ?? "no trigger takes it"}, so a build that Buildkite starts for it fails`
      : undefined) ??
    (triggers.length > 0 && nothing ? filtered : undefined);
  const fleet = { target: "buildkite", runners } as const;
  const named = new StepOrder(nodes);
  const entries = allNodes(nodes).flatMap((node) => {
    if (node.kind === "group" || node.kind === "wait") return [];
    const id = named.idOf(node);
    if (node.kind === "lane") {
      const outcome = expected.of(id);
      const work = {
        ...withLostAgentRetry(node),
        routes: node.routes.map((route) => withDefaultAgents(route, declared)),
      };
      const mayRun = !refusal && worst.of(id).runs !== false;
      return [planJobs(work, refusal ? skipped("no build starts") : outcome, mayRun, outcome.facts, fleet)];
    }
    const own = declared.imported
      ? [node]
      : (byOrigin.get(node.origin) ?? []).filter((step) => !("lane" in step && step.lane));
    const verdict = refusal ? skipped("no build starts") : bestOf(own.map((step) => outcomes.of(step)));
    return [planJobs(workOf(id, node, declared), verdict, verdict.runs !== false, facts, fleet)];
  });

  const filtersPaths =
    !occasion.changed &&
    (selected ||
      order.nodes.some((node) => node.kind !== "lane" && node.attributes.if_changed && outcomes.of(node).runs));
  return toPlan(
    {
      triggered: !refusal,
      reason: refusal ?? `Buildkite builds a ${options.event}, if its settings say so`,
      concurrency: null,
      assumed: [
        ...assumed,
        ...(filtersPaths ? ["the changed files pass every path filter"] : []),
        ...unsetVariables([order.nodes.map(({ when }) => when), lanes.map(({ when }) => when)], {
          ...asDataMap(declared.buildkite?.env),
          ...occasion.vars,
        }),
        ...uncounted(entries, new Set(named.nodes.filter(startsMore).map((node) => named.idOf(node)))),
      ],
    },
    entries,
  );
}

/** The ids under which a lane may ask for this step. */
function laneIdsOf(step: PipelineNode): string[] {
  if ("lane" in step && step.lane !== undefined) return [step.lane];
  return step.id === undefined ? [] : unique([step.id, step.id.replace(/-pr$/, "")]);
}

/** Whether it starts jobs that this file does not show. */
function startsMore(node: PipelineNode): boolean {
  if (node.kind === "command") return written(node.attributes.command).includes("pipeline upload");
  return node.kind === "lane" ? startsOtherWork(node) : node.kind === "trigger";
}

/** The step that comes closest to running speaks for all. Of skipped ones, that is one that its `if` let through. */
function bestOf(verdicts: readonly Verdict[]): Verdict {
  const found =
    verdicts.find(({ runs }) => runs) ??
    verdicts.find(({ runs }) => runs === undefined) ??
    verdicts.find(({ errored }) => errored) ??
    verdicts.find(({ reason }) => !reason.endsWith(" is false")) ??
    verdicts.at(-1);
  return found?.runs
    ? { ...RUNS, reason: verdicts.length > 1 ? "" : found.reason }
    : (found ?? skipped("no build has it"));
}

/** What the settings that a generated file asks for would not build. */
function noBuild(
  { imported, nodes }: Pipeline,
  trigger: Trigger | undefined,
  { event, action, labels }: Occasion,
): string | undefined {
  if (!BUILD_SOURCES[event]) return `Buildkite has no ${event} builds`;
  if (event !== "pull_request" || action === undefined) return undefined;
  if (action === "closed") return "Buildkite builds no closed pull request";
  if (imported || [...DEFAULT_PULL_REQUEST_TYPES, ...(trigger?.types ?? [])].includes(action)) return undefined;
  if (action === "ready_for_review" && asksAboutDrafts(nodes)) return undefined;
  const asked = labelsAskedFor(nodes);
  const label = labels?.at(-1);
  const isHeard =
    action.endsWith("labeled") && (asked === "any" || (label === undefined ? asked.length > 0 : asked.includes(label)));
  return isHeard ? undefined : `its settings build no pull request for ${action === "labeled" ? "this label" : action}`;
}

function withDefaultAgents<Route extends { readonly runner: Runner }>(route: Route, { buildkite }: Pipeline): Route {
  return route.runner.agents || !buildkite?.agents
    ? route
    : { ...route, runner: { ...route.runner, agents: tagsOf(buildkite.agents) } };
}
