import { unique } from "../../common/objects";
import type { Pipeline } from "../../model/pipeline";
import type { Runner } from "../../model/runner";
import { counted, listed } from "../describe";
import { planBuildkite } from "../plan/buildkite";
import { planGithub } from "../plan/github";
import type { Plan, PlannedLane } from "../plan/types";
import { code } from "./markdown";
import { type Scenario, scenariosOf } from "./occasions";

interface Shift {
  readonly scenario: Scenario;
  /** Such as "now runs on". Empty if only the cost differs. */
  readonly verb: string;
  readonly more: number;
}

const VERBS = { runs: "now runs on", depends: "may now run on", skipped: "no longer runs on" } as const;

/** For each lane, when it now runs and what that costs. Either version may be absent. */
export function runChanges(
  before: Pipeline | undefined,
  after: Pipeline | undefined,
  runners: readonly Runner[],
): string[] {
  const scenarios = scenariosOf([before, after].filter((version) => version !== undefined));
  const [old, next] = [before, after].map((version) =>
    scenarios.map(
      ({ occasion }) => new Map(version && plan(version, occasion, runners).lanes.map((lane) => [lane.id, lane])),
    ),
  ) as [Map<string, PlannedLane>[], Map<string, PlannedLane>[]];
  const ids = unique([...(next[0]?.keys() ?? []), ...(old[0]?.keys() ?? [])]);
  return ids.flatMap((id) => {
    const shifts = scenarios.map((scenario, place) => shiftOf(scenario, old[place]!.get(id), next[place]!.get(id)));
    const [isNew, isGone] = [!old[0]!.has(id), !next[0]!.has(id)];
    const told = shifts.filter((shift) => {
      const wider = shifts.find(({ scenario }) => scenario === shift.scenario.within);
      return (shift.verb || shift.more) && !(wider?.verb === shift.verb && wider.more === shift.more);
    });
    if (isGone) return [`${code(id)} is removed${costWords(Math.min(0, ...told.map(({ more }) => more)))}.`];
    const sentences = unique(told.map(({ verb, more }) => JSON.stringify([verb, String(more)]))).map((key) => {
      const same = told.filter(({ verb, more }) => JSON.stringify([verb, String(more)]) === key);
      const { verb, more } = same[0]!;
      const events = listed(same.map(({ scenario }) => scenario.words));
      return verb
        ? `${isNew ? verb.replace("now ", "") : verb} ${events}${costWords(more)}`
        : `costs${costWords(more).slice(1)} on ${events}`;
    });
    if (isNew) return [`${code(id)} is new${sentences.length > 0 ? `. It ${sentences.join("; it ")}` : ""}.`];
    return sentences.map((sentence) => `${code(id)} ${sentence}.`);
  });
}

function plan(pipeline: Pipeline, occasion: Scenario["occasion"], runners: readonly Runner[]): Plan {
  // Variables and inputs are not in the files, so a lane that turns on one counts as possible.
  const options = { ...occasion, leaveOpen: true };
  return pipeline.targets[0] === "github"
    ? planGithub(pipeline, pipeline, options, runners)
    : planBuildkite(pipeline, { steps: pipeline }, options, runners);
}

function shiftOf(scenario: Scenario, before: PlannedLane | undefined, after: PlannedLane | undefined): Shift {
  const [was, is] = [before?.status ?? "skipped", after?.status ?? "skipped"];
  const [cost, newCost] = [before, after].map((lane) => (lane ? (lane.gpuMinutes ?? Infinity) : 0)) as [number, number];
  const verb = was === "runs" && is === "depends" ? "may now be skipped on" : VERBS[is];
  return { scenario, verb: was === is ? "" : verb, more: cost === newCost ? 0 : newCost - cost };
}

function costWords(more: number): string {
  if (more === 0) return "";
  if (!Number.isFinite(more)) return more > 0 ? ", GPU-minutes without limit" : ", fewer GPU-minutes";
  return `, up to ${counted(Math.abs(more), `${more > 0 ? "more" : "fewer"} GPU-minute`)}`;
}
