import { counted } from "../../common/counted";
import { groupBy } from "../../common/group-by";
import { unique } from "../../common/objects";
import { escapeRegExp } from "../../common/regexp";
import { type Change, sentenceOf } from "./change";
import { code, codes, few, mapCode } from "./markdown";

/** A change, and where it is made. */
export interface Placed extends Change {
  readonly file: string;
  /** What the file's pipeline is called. */
  readonly names: readonly string[];
}

/** Changes of several files, and the one line that says them. */
interface Shared {
  readonly changes: readonly Placed[];
  readonly line: string;
}

/** A change that is made this often is said once. */
const ENOUGH_TO_SHARE = 3;
const OWN_NAME = "<name>";

/** The changes that several files have, be it to the letter or each with its own name. */
export function sharedChanges(all: readonly Placed[]): Shared[] {
  const exact = sharedGroups(all, gistOf);
  const isTaken = new Set(exact.flat());
  const named = sharedGroups(
    all.filter((change) => !isTaken.has(change)),
    (change) => gistOf(withoutOwnName(change)),
  );
  const note = `${code(OWN_NAME)} stands for each pipeline's name.`;
  return [
    ...exact.map((changes) => ({ changes, line: `${together(changes)} ${inFiles(changes)}` })),
    ...named.map((changes) => ({
      changes,
      line: `${together(changes.map(withoutOwnName))} ${note} ${inFiles(changes)}`,
    })),
  ];
}

/** The changes that say the same, but for their lanes, steps and costs. */
export function alikeChanges(changes: readonly Change[]): Change[][] {
  return [...groupBy(changes, (change) => [gistOf(change)]).values()];
}

/** A line for each of such changes, or one for all if they are many. */
export function linesOf(alike: readonly Change[]): string[] {
  return alike.length >= ENOUGH_TO_SHARE ? [together(alike)] : alike.map(({ text }) => text);
}

function sharedGroups(changes: readonly Placed[], keyOf: (change: Placed) => string): Placed[][] {
  const groups = [...groupBy(changes, (change) => [keyOf(change)]).values()];
  return groups.filter((group) => group.length >= ENOUGH_TO_SHARE && filesOf(group).length > 1);
}

/** What is the same in a change wherever it is made. */
function gistOf({ text, parts }: Change): string {
  return parts ? JSON.stringify([parts.start, parts.end, Math.sign(parts.moreMinutes ?? 0), parts.caveat ?? ""]) : text;
}

function withoutOwnName(change: Placed): Placed {
  const { text, parts, names } = change;
  if (names.length === 0) return change;
  const choices = names.map(escapeRegExp);
  // A name after a dot is a key, as in `github.ref`.
  const ownName = new RegExp(`(?<![\\w.])(${choices.join("|")})(?!\\w)`, "g");
  const masked = (markdown: string): string => mapCode(markdown, (value) => value.replace(ownName, OWN_NAME));
  return parts ? { ...change, parts: { ...parts, end: masked(parts.end) } } : { ...change, text: masked(text) };
}

/** One sentence for changes that have one gist. Their costs add up. */
function together(changes: readonly Change[]): string {
  const [{ text = "", parts = undefined } = {}] = changes;
  if (!parts) return text;
  const lanes = changes.flatMap((change) => change.parts?.lanes ?? []);
  const moreMinutes = changes.reduce((sum, change) => sum + (change.parts?.moreMinutes ?? 0), 0);
  const ids = unique(lanes);
  const steps = changes.flatMap((change) => change.parts?.step ?? []);
  const titles = unique(steps);
  if (titles.length > 1) {
    const where = `Each of ${counted(steps.length, "step")} (${few(titles, steps.length)}) in ${few(ids)}:`;
    return sentenceOf({ ...parts, step: undefined }, where);
  }
  const subject =
    ids.length === 1
      ? codes(ids)
      : `${parts.start ? "each" : "Each"} of ${counted(lanes.length, "lane")} (${few(ids, lanes.length)})`;
  return sentenceOf({ ...parts, moreMinutes }, subject, { isSum: true });
}

function inFiles(changes: readonly Placed[]): string {
  const names = filesOf(changes).map((file) => file.replace(/^\.github\/workflows\//, ""));
  return `In ${counted(names.length, "file")}: ${few(names)}.`;
}

function filesOf(changes: readonly Placed[]): string[] {
  return unique(changes.map(({ file }) => file));
}
