import { counted } from "../../common/counted";
import { code, codes } from "./markdown";

/** One thing that a change does to a pipeline. */
export interface Change {
  /** A sentence of Markdown. */
  readonly text: string;
  /** It gives more access, runs new code, costs more, or changes when a lane runs. */
  readonly isRisky: boolean;
  /** For a change to lanes, the sentence in parts, so that it can be said once for many. */
  readonly parts?: LaneSentence;
}

export interface LaneSentence {
  readonly start: string;
  readonly lanes: readonly string[];
  /** The title of the step that changes. */
  readonly step?: string;
  /** What follows the lanes' ids and the step, up to the cost. */
  readonly end: string;
  readonly moreMinutes?: number;
  /** Whole sentences that follow the cost. */
  readonly caveat?: string;
}

/** Bold words mark what widens access or brings other code in. */
export function changeOf(text: string): Change {
  return { text, isRisky: /^(The )?\*\*/.test(text) };
}

export function laneChange(parts: LaneSentence, isRisky?: boolean): Change {
  const text = sentenceOf(parts, codes(parts.lanes));
  return { text, parts, isRisky: isRisky ?? changeOf(text).isRisky };
}

/** `subject` stands for the lanes. `isSum` is for a cost that several changes add up to. */
export function sentenceOf(parts: LaneSentence, subject: string, { isSum = false } = {}): string {
  const { start, step, end, moreMinutes = 0, caveat } = parts;
  const place = step === undefined ? "" : `: in the step ${code(step)},`;
  const cost = costWords(moreMinutes) + (isSum && moreMinutes !== 0 && moreMinutes !== Infinity ? " in all" : "");
  return `${start}${subject}${place}${end}${cost}.${caveat ? ` ${caveat}` : ""}`;
}

export function costWords(more: number): string {
  if (more === 0 || more === Infinity) return more ? ", GPU-minutes without limit" : "";
  return more === -Infinity
    ? ", fewer GPU-minutes"
    : `, up to ${counted(Math.abs(more), `${more > 0 ? "more" : "fewer"} GPU-minute`)}`;
}
