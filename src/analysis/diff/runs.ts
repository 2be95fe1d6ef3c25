import { unique, uniqueBy } from "../../common/objects";
import type { Pipeline } from "../../model/pipeline";
import type { Runner } from "../../model/runner";
import { listed } from "../../model/describe";
import { lanesOf, mapLanes } from "../../model/nodes";
import type { Step } from "../../model/step";
import { gpuCommand } from "../../runtime/gpu/spec";
import { caveatOnSaving } from "./caveats";
import { type Change, costWords, laneChange, type LaneSentence } from "./change";
import { meaningOf } from "./field-changes";
import { codes } from "./markdown";
import { type Scenario, scenariosOf } from "./occasions";
import { type Outcome, plannerOf, type Status } from "./outcome";

/** What both versions do under one scenario. */
interface Trial {
  readonly scenario: Scenario;
  readonly old: Outcome;
  readonly next: Outcome;
}

/** How one lane's fate differs under one scenario. */
interface Shift {
  readonly scenario: Scenario;
  readonly was: Status;
  readonly status: Status;
  /** Such as "now runs on". Empty if its status is the same. */
  readonly verb: string;
  readonly moreMinutes: number;
  /** What may undo a saving. */
  readonly caveat: string;
}

const VERBS: Readonly<Record<Status, string>> = {
  runs: "now runs on",
  depends: "may now run on",
  skipped: "no longer runs on",
  relays: "now runs just to relay an earlier verdict on",
};

/** For each lane, when it now runs and what that costs. Either version may be absent. */
export function runChanges(
  before: Pipeline | undefined,
  after: Pipeline | undefined,
  runners: readonly Runner[],
): Change[] {
  const versions = [before, after].filter((version) => version !== undefined);
  const scenarios = scenariosOf(versions);
  const hasNoTriggers = versions.every(({ triggers }) => triggers.length === 0);
  const planOld = plannerOf(withGpusOf(after, before, "always"), runners);
  const planNext = plannerOf(withGpusOf(before, after, "if it has none"), runners);
  const trials = scenarios.map((scenario) => ({
    scenario,
    old: planOld(scenario.occasion),
    next: planNext(scenario.occasion),
  }));
  const [first] = trials;
  if (!first) return [];
  const [old, next] = [first.old.lanes, first.next.lanes];
  return unique([...next.keys(), ...old.keys()]).flatMap((id) => {
    const shifts = trials.map((trial) => shiftOf(id, trial));
    if (!next.has(id)) return [removal(id, shifts, trials)];
    const clauses = clausesOf(shifts, hasNoTriggers);
    if (old.has(id))
      return clauses.map(({ was, status, verb, events, moreMinutes, caveat }) => {
        const isOnlyRelay = [was, status].every((one) => one === "relays" || one === "skipped");
        return verb
          ? said(id, `${verb} ${events}`, !isOnlyRelay, { moreMinutes, caveat })
          : said(id, `costs${costWords(moreMinutes).slice(1)} on ${events}`, moreMinutes > 0, { caveat });
      });
    const when = clauses.map(({ verb, events, moreMinutes }) =>
      verb
        ? `${verb.replace("now ", "")} ${events}${costWords(moreMinutes)}`
        : `costs${costWords(moreMinutes).slice(1)} on ${events}`,
    );
    const costsMore = shifts.some(({ moreMinutes }) => moreMinutes > 0);
    return [said(id, `is new. It ${when.join("; it ") || "runs on none of the events that were tried"}`, costsMore)];
  });
}

function said(id: string, end: string, isRisky: boolean, cost?: Pick<LaneSentence, "moreMinutes" | "caveat">): Change {
  return laneChange({ start: "", lanes: [id], end: ` ${end}`, ...cost }, isRisky);
}

/** Nothing is lost with a job that only relayed a verdict, if another does that now. */
function removal(id: string, shifts: readonly Shift[], trials: readonly Trial[]): Change {
  const onlyRelayed = shifts.every(({ was }) => was === "relays" || was === "skipped");
  const heirs = trials
    .filter(({ old }) => onlyRelayed && old.lanes.get(id)?.status === "relays")
    .flatMap(({ old, next }) =>
      [...next.lanes.values()].filter(
        (lane) => lane.status === "relays" && old.lanes.get(lane.id)?.status !== "relays",
      ),
    );
  if (heirs.length > 0)
    return said(
      id,
      `is removed, and ${codes(unique(heirs.map((lane) => lane.id)))} relays the verdict in its place`,
      false,
    );
  const { moreMinutes, caveat } = shifts.reduce((most, shift) => (shift.moreMinutes < most.moreMinutes ? shift : most));
  return said(id, "is removed", true, { moreMinutes, caveat });
}

/**
 * YAML tells a lane's GPUs only by its GPU check. A lane that stays on its runners has as many in both versions,
 * so `version` takes the check of `other`, and declaring GPUs does not pass for using more.
 */
function withGpusOf(
  other: Pipeline | undefined,
  version: Pipeline | undefined,
  when: "always" | "if it has none",
): Pipeline | undefined {
  if (!other || !version) return version;
  const others = new Map(lanesOf(other.nodes).map((lane) => [lane.id, lane]));
  const isCheck = (step: Step): boolean => step.kind === "runtime" && step.command === gpuCommand.name;
  const nodes = mapLanes(version.nodes, (lane) => {
    const twin = others.get(lane.id);
    const check = twin?.steps.find(isCheck);
    const takesIt = when === "always" || !lane.steps.some(isCheck);
    return check && takesIt && meaningOf(twin?.routes) === meaningOf(lane.routes)
      ? { ...lane, steps: [check, ...lane.steps] }
      : lane;
  });
  return { ...version, nodes };
}

function shiftOf(id: string, { scenario, old, next }: Trial): Shift {
  const [before, after] = [old.lanes.get(id), next.lanes.get(id)];
  const [was, status] = [before?.status ?? "skipped", after?.status ?? "skipped"];
  const costOf = (lane: typeof before): number => (lane ? (lane.gpuMinutes ?? Infinity) : 0);
  const moreMinutes = costOf(before) === costOf(after) ? 0 : costOf(after) - costOf(before);
  const caveat = moreMinutes < 0 ? caveatOnSaving(id, old, next) : "";
  return { scenario, was, status, verb: verbFor(was, status), moreMinutes, caveat };
}

function verbFor(was: Status, status: Status): string {
  if (was === status) return "";
  if (was === "relays")
    return status === "skipped"
      ? "no longer relays an earlier verdict on"
      : "now does its own work, and relays no verdict, on";
  return was === "runs" && status === "depends" ? "may now be skipped on" : VERBS[status];
}

/**
 * Scenarios with the same shift share a clause, and a case of a wider one is named only where it differs.
 * A file with no triggers does not say which builds there are, so all of them together are not listed.
 */
function clausesOf(shifts: readonly Shift[], hasNoTriggers: boolean): (Shift & { readonly events: string })[] {
  const keyOf = ({ verb, moreMinutes, caveat }: Shift): string => `${verb} ${moreMinutes} ${caveat}`;
  const told = shifts.filter(
    (shift) =>
      (shift.verb || shift.moreMinutes) &&
      !shifts.some((wider) => wider.scenario === shift.scenario.within && keyOf(wider) === keyOf(shift)),
  );
  const exceptionsTo = ({ scenario, status }: Shift): string[] =>
    shifts
      .filter((shift) => shift.scenario.within === scenario && shift.status !== status && !told.includes(shift))
      .flatMap((shift) => shift.scenario.asException ?? []);
  const except = (words: string, cases: readonly string[]): string =>
    cases.length > 0 ? `${words} (except ${listed(cases)})` : words;
  const widest = shifts.filter(({ scenario }) => !scenario.within);
  return uniqueBy(told, keyOf).map((first) => {
    const alike = told.filter((shift) => keyOf(shift) === keyOf(first));
    const isEveryBuild = hasNoTriggers && alike.length === widest.length && widest.every((one) => alike.includes(one));
    const events = isEveryBuild
      ? except("every build", alike.flatMap(exceptionsTo))
      : listed(alike.map((shift) => except(shift.scenario.words, exceptionsTo(shift))));
    return { ...first, events };
  });
}
