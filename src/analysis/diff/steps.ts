import { namePool } from "../../expr/names";
import { written } from "../../model/describe";
import type { Lane } from "../../model/lane";
import type { Step } from "../../model/step";
import { type Change, laneChange } from "./change";
import { fieldChanges, isReordered, meaningOf } from "./field-changes";
import { stepFields } from "./fields";
import { codes, few } from "./markdown";

type Titled = ReadonlyMap<string, Step>;

const MOST_STEPS_NAMED = 5;
const LONGEST_TITLE = 80;

/** The steps that a lane gains, loses and changes. */
export function stepChanges(before: Lane, after: Lane): Change[] {
  if (meaningOf(before.steps.map(stepFields)) === meaningOf(after.steps.map(stepFields))) return [];
  const [old, next] = [byTitle(before.steps), byTitle(after.steps)];
  const ofLane = (words: string): Change => laneChange({ start: "", lanes: [after.id], end: `: ${words}` });
  const changed = [...next].flatMap(([title, step]) => {
    const was = old.get(title);
    const changes = was ? fieldChanges(stepFields(was), stepFields(step)) : [];
    const end = ` ${changes.join("; ")}`;
    return changes.length > 0 ? [laneChange({ start: "", lanes: [after.id], step: title, end })] : [];
  });
  const comings = [...stepsBeyond("adds", next, old), ...stepsBeyond("removes", old, next)];
  return [
    ...(comings.length > 0 ? [ofLane(comings.join("; "))] : []),
    ...changed,
    ...(isReordered([...old.keys()], [...next.keys()]) ? [ofLane("its steps are in another order")] : []),
  ];
}

/** Of many steps, those that call the runtime are named first, since the others often only fetch it for them. */
function stepsBeyond(verb: string, steps: Titled, others: Titled): string[] {
  const titles = [...steps.keys()].filter((title) => !others.has(title));
  if (titles.length === 0) return [];
  const rankOf = (title: string): number => (steps.get(title)?.kind === "runtime" ? 0 : 1);
  const names =
    titles.length > MOST_STEPS_NAMED
      ? few(titles.toSorted((one, other) => rankOf(one) - rankOf(other)))
      : codes(titles);
  return [`${verb} the step${titles.length > 1 ? "s" : ""} ${names}`];
}

/** Steps with the same title are told apart by a number. */
function byTitle(steps: readonly Step[]): Titled {
  const freeTitle = namePool(" ");
  return new Map(steps.map((step) => [freeTitle(titleOf(step).slice(0, LONGEST_TITLE)), step]));
}

/** A script without a name goes by its first command, so that a comment or a shell option above that keeps its title. */
function titleOf(step: Step): string {
  const { name, id, uses, run } = stepFields(step);
  const lines = written(name ?? id ?? uses ?? run ?? step.kind).split("\n");
  const isScript = (name ?? id ?? uses) === undefined;
  const command = isScript ? lines.find((line) => !/^\s*(#|set [-+][\w +-]*$|$)/.test(line)) : undefined;
  return command ?? lines[0] ?? "";
}
