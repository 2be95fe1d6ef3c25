import { countUpTo } from "../../common/sorted";

/** Puts `text` in place of what is between two offsets. */
export interface Edit {
  readonly from: number;
  readonly to: number;
  readonly text: string;
}

export interface Rewritten {
  readonly text: string;
  readonly toOriginal: (offset: number) => number;
}

/** A text with edits that do not overlap, and the way back from it. */
export function rewritten(original: string, edits: readonly Edit[]): Rewritten {
  const parts: string[] = [];
  const ends: number[] = [];
  const shifts: number[] = [];
  let [copied, length] = [0, 0];
  for (const { from, to, text } of edits.toSorted((one, other) => one.from - other.from)) {
    parts.push(original.slice(copied, from), text);
    length += from - copied + text.length;
    copied = to;
    ends.push(length);
    shifts.push(to - length);
  }
  return {
    text: parts.join("") + original.slice(copied),
    toOriginal: (offset) => offset + (shifts[countUpTo(ends, offset) - 1] ?? 0),
  };
}
