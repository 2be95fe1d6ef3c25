import { unique } from "../../common/objects";
import { decide } from "../../expr/evaluate/explore";
import { lanesOf } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import type { Runner } from "../../model/runner";
import { pathFilterOf } from "../../model/trigger";
import { listed } from "../../model/describe";
import { refusalOf } from "../../model/events/filters";
import { githubFacts } from "../../model/events/github";
import { suppose } from "../../model/events/suppose";
import { changeOutputs, pathFiltersOf } from "../../model/plan/changes";
import { planConcurrency, planJobs } from "../../model/plan/jobs";
import { LaneOutcomes } from "../../model/plan/lanes";
import { startsOtherWork, toPlan, uncounted, unsetVariables } from "../../model/plan/result";
import type { Plan, PlanOptions } from "../../model/plan/types";
import { skipped } from "../../model/plan/verdict";

const UNCOMMANDED = "no command has been given, and the all-green lane fails while a lane waits for one";
const RELAYED = "it repeats the verdict of the run that tested this commit";

/** Plans `workflow`, which is what GitHub gets, and answers in the lanes that `declared` has. */
export function planGithub(
  declared: Pipeline,
  workflow: Pipeline,
  options: PlanOptions,
  runners: readonly Runner[],
): Plan {
  const { event } = options;
  const candidates = workflow.triggers
    .filter((trigger) => trigger.event === event)
    .map((trigger) => ({ trigger, ...suppose(options, trigger) }))
    .map((one) => ({ ...one, refusal: refusalOf(one.trigger, one.occasion) }));
  const events = listed(unique(workflow.triggers.map((trigger) => trigger.event)));
  const { trigger, occasion, assumed, refusal } = candidates.find((one) => !one.refusal) ??
    candidates[0] ?? {
      trigger: { event },
      ...suppose(options),
      refusal: `it listens for ${events}, and not for ${event}`,
    };

  const all = lanesOf(workflow.nodes);
  const own = new Set(lanesOf(declared.nodes).map(({ id }) => id));
  const given = {
    facts: githubFacts(workflow, trigger, occasion),
    results: options.results,
    outputs: { ...changeOutputs(all, occasion, options.asked), ...options.outputs },
    whyHeld:
      declared.commands &&
      (options.asked ? "the command does not ask for it" : `it waits for ${declared.commands.prefix} run`),
    hidden: new Set(all.flatMap(({ id }) => (own.has(id) ? [] : [id]))),
  };
  const [expected, worst] = [new LaneOutcomes(all, given), new LaneOutcomes(all, { ...given, mayFail: true })];
  const relays = all.filter((lane) => lane.relays && decide(lane.relays.when, given.facts).truth).map(({ id }) => id);
  const lanes = all
    .filter(({ id }) => own.has(id))
    .map((lane) => {
      const outcome = expected.of(lane.id);
      const isRelayed = lane.role === "all-green" && lane.needs.some((id) => relays.includes(id));
      const reason = isRelayed ? RELAYED : outcome.reason;
      const verdict = refusal ? skipped("no run starts") : { ...outcome, reason };
      const mayRun = !refusal && worst.of(lane.id).runs !== false;
      // A lane that runs only after a failure must be costed with the outputs that it would then see.
      const { facts } = mayRun && outcome.runs === false ? worst.of(lane.id) : outcome;
      // The job's other runner serves only to fail it when its machine is missing.
      const routes = (lane.machine && lanesOf(declared.nodes).find(({ id }) => id === lane.id)?.routes) ?? lane.routes;
      return planJobs({ ...lane, routes }, verdict, mayRun, facts, { target: "github", runners });
    });

  const filtersPaths =
    pathFilterOf({ ...trigger, origin: workflow.origin }) ??
    (/^(push|pull_request(_target)?|merge_group)$/.test(event) && all.some(pathFiltersOf));
  const starters = new Set(all.filter(startsOtherWork).map(({ id }) => id));
  const deciders = [workflow.concurrency, all.map(({ when, routes, matrix }) => [when, routes, matrix])];
  return toPlan(
    {
      triggered: !refusal,
      reason: refusal ?? `it listens for ${event}`,
      concurrency: workflow.concurrency && !refusal ? planConcurrency(workflow.concurrency, given.facts) : null,
      assumed: [
        ...assumed,
        ...(declared.commands?.holdsLanes && event === "pull_request" && !options.asked ? [UNCOMMANDED] : []),
        ...(filtersPaths && !occasion.changed ? ["the changed files pass every path filter"] : []),
        ...unsetVariables(deciders, occasion.vars),
        ...uncounted(lanes, starters),
      ],
    },
    lanes,
  );
}
