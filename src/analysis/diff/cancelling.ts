import { groupBy } from "../../common/group-by";
import { memoizeFor } from "../../common/memoize";
import { toList } from "../../common/objects";
import { expression, ref } from "../../expr/node";
import { listed } from "../../model/describe";
import type { Lane } from "../../model/lane";
import { lanesOf } from "../../model/nodes";
import type { Concurrency, Pipeline } from "../../model/pipeline";
import { type Membership, membershipsIn } from "../sample-runs";
import { type Change, laneChange } from "./change";
import { meaningOf } from "./field-changes";
import { isClosing, isPullRequest, type RunKind, runKindsOf, sampleRunOf } from "./run-kinds";

/** What a newer run does about one that is in progress. */
type Fate = "cancels" | "may cancel" | "waits" | "ignores";

/** Undefined where there is no such older run. */
type FateOf = (older: RunKind, newer: RunKind) => Fate | undefined;

interface Effect {
  /** As it stands after "The pipeline" or a lane's id. */
  readonly words: string;
  readonly isRisky: boolean;
}

/** `runs` are those in progress, and `cause` is what happens meanwhile. */
const WORDS = {
  cancels: (runs: string, cause: string) => `now cancels ${runs} when ${cause}`,
  mayCancel: (runs: string, cause: string) => `may now cancel ${runs} when ${cause}`,
  spares: (runs: string, cause: string) => `no longer cancels ${runs} when ${cause}`,
  maySpare: (runs: string, cause: string) => `may now spare ${runs} when ${cause}`,
  waits: (runs: string) => `now keeps a newer run waiting behind ${runs}`,
  overlaps: (runs: string) => `still lets ${runs} finish, and no longer keeps a newer one waiting`,
};

type Shift = keyof typeof WORDS;

/** Without a group, each run is alone. */
const NO_GROUP: Concurrency = { group: expression(ref("github", "run_id")) };

/** Which runs are cancelled or kept waiting now, where the concurrency of a workflow or a job changes. */
export function cancellingChanges(before: Pipeline, after: Pipeline): Change[] {
  const oldLanes = new Map(lanesOf(before.nodes).map((lane) => [lane.id, lane]));
  const lanes = lanesOf(after.nodes).flatMap((lane) => {
    const was = oldLanes.get(lane.id);
    return was && differs(was, lane) ? [{ was, lane }] : [];
  });
  const isOwnChanged = differs(before, after);
  if (!isOwnChanged && lanes.length === 0) return [];

  const owners = [before, after, ...lanes.flatMap(({ was, lane }) => [was, lane])];
  const groups = owners.map(({ concurrency }) => concurrency);
  const kinds = runKindsOf([before, after], groups);
  const [oldFates, newFates] = [fatesIn(before), fatesIn(after)];
  const ofWorkflow = isOwnChanged ? effectsBetween(oldFates(), newFates(), kinds) : [];
  return [
    ...ofWorkflow.map(({ words, isRisky }) => ({ text: `The pipeline ${words}.`, isRisky })),
    ...lanes.flatMap(({ was, lane }) =>
      effectsBetween(oldFates(was), newFates(lane), kinds).map(({ words, isRisky }) =>
        laneChange({ start: "The concurrency group of ", lanes: [lane.id], end: ` ${words}` }, isRisky),
      ),
    ),
  ];
}

function differs(one: Lane | Pipeline, other: Lane | Pipeline): boolean {
  return meaningOf(one.concurrency) !== meaningOf(other.concurrency);
}

/** The fates under a lane's group, or without a lane under the workflow's. */
function fatesIn(workflow: Pipeline): (lane?: Lane) => FateOf {
  const membershipOf = membershipsIn(workflow);
  return (lane) => {
    const grouping = { concurrency: (lane ?? workflow).concurrency ?? NO_GROUP, lane };
    /** Of two such runs, one after the other. */
    const membershipsOf = memoizeFor((kind: RunKind) =>
      [1, 2].map((count) => {
        const run = sampleRunOf(kind, workflow, count);
        return run && membershipOf(grouping, run, count);
      }),
    );
    return (older, newer) => {
      const [[first], [, second]] = [membershipsOf(older), membershipsOf(newer)];
      return first && fateBetween(first, second);
    };
  };
}

function fateBetween(older: Membership, newer: Membership | undefined): Fate {
  if (newer?.group !== older.group) return "ignores";
  if (!newer.mayCancel) return "waits";
  return newer.cancels && newer.isKnown ? "cancels" : "may cancel";
}

/** Kinds of run to which the same happens share a sentence. */
function effectsBetween(before: FateOf, after: FateOf, kinds: readonly RunKind[]): Effect[] {
  const clauses = kinds
    .filter((kind) => !isClosing(kind) && kind.otherPull === undefined)
    .flatMap((older) => {
      const newers = kinds.filter((newer) => newer.otherPull === undefined || newer.event === older.event);
      const byShift = groupBy(newers, (newer) =>
        toList(shiftBetween(before(older, newer), after(older, newer), newer === older)),
      );
      return [...byShift].map(([shift, causes]) => {
        // Nobody waits for the result of a closed pull request.
        const isWanted = !(isPullRequest(older) && causes.every(isClosing));
        const isRisky = isWanted && (shift === "cancels" || shift === "mayCancel");
        return { older, shift, cause: causeOf(older, causes), isRisky };
      });
    });
  const alike = groupBy(clauses, ({ shift, cause }) => [shift + cause]);
  return [...alike.values()].map((some) => {
    const { shift, cause, isRisky } = some[0]!;
    return { words: WORDS[shift](listed(some.map(({ older }) => older.words)), cause), isRisky };
  });
}

/** Waiting is told only among runs of one kind, where it matters most. */
function shiftBetween(was: Fate | undefined, is: Fate | undefined, isOneKind: boolean): Shift | undefined {
  if (!was || !is || was === is) return undefined;
  if (is === "cancels") return "cancels";
  if (is === "may cancel") return was === "cancels" ? "maySpare" : "mayCancel";
  if (was === "cancels" || was === "may cancel") return "spares";
  if (!isOneKind) return undefined;
  return is === "waits" ? "waits" : "overlaps";
}

function causeOf(older: RunKind, newers: readonly RunKind[]): string {
  const starting = newers
    .filter((newer) => !isClosing(newer))
    .map((newer) => (newer === older ? "a newer one" : newer.words));
  const closing = isPullRequest(older) ? "the pull request is closed" : "a pull request is closed";
  const causes = [
    starting.length > 0 && `${listed(starting, "or")} starts`,
    starting.length < newers.length && closing,
  ];
  return causes.filter(Boolean).join(", or ");
}
