import { counted } from "../../common/counted";
import { code, codes } from "./markdown";

const MOST_LINES_SHOWN = 3;

/** The lines that a script gains and loses, in words that follow its key. Undefined if only blank lines change. */
export function lineChanges(before: string, after: string): string | undefined {
  const [old, next] = withoutCommonEnds(linesOf(before), linesOf(after));
  const [was, is] = [matched(trimmed(old), trimmed(next)), matched(trimmed(next), trimmed(old))];
  const parts = [
    is.own.length > 0 && `gains ${describe(is.own)}`,
    was.own.length > 0 && `loses ${describe(was.own)}`,
    was.common.join("\n") !== is.common.join("\n") && "has lines in another order",
    matched(next, old).own.length > is.own.length && "has lines with other white space",
  ];
  return parts.filter(Boolean).join(", and ") || undefined;
}

function linesOf(text: string): string[] {
  return text.split("\n").filter((line) => line.trim() !== "");
}

function trimmed(lines: readonly string[]): string[] {
  return lines.map((line) => line.trim());
}

/** So that a line that a script has twice is matched with its own twin. */
function withoutCommonEnds(old: readonly string[], next: readonly string[]): [string[], string[]] {
  const most = Math.min(old.length, next.length);
  let [start, end] = [0, 0];
  while (start < most && old[start] === next[start]) start++;
  while (start + end < most && old.at(-1 - end) === next.at(-1 - end)) end++;
  return [old.slice(start, old.length - end), next.slice(start, next.length - end)];
}

/** Parts the lines into those that have a twin among `others`, and the rest. */
function matched(lines: readonly string[], others: readonly string[]): { common: string[]; own: string[] } {
  const twins = new Map<string, number>();
  for (const line of others) twins.set(line, (twins.get(line) ?? 0) + 1);
  const [common, own]: [string[], string[]] = [[], []];
  for (const line of lines) {
    const left = twins.get(line) ?? 0;
    twins.set(line, left - 1);
    (left > 0 ? common : own).push(line);
  }
  return { common, own };
}

function describe(lines: readonly string[]): string {
  const [first = ""] = lines;
  if (lines.length > MOST_LINES_SHOWN) return `${counted(lines.length, "line")} (the first is ${code(first)})`;
  return `the line${lines.length > 1 ? "s" : ""} ${codes(lines)}`;
}
