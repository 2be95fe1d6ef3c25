import { unique } from "../../common/objects";
import { isDataMap, isExpression } from "../../expr/node";
import { written } from "../../model/describe";
import type { Fields } from "./fields";
import { lineChanges } from "./line-changes";
import { code, codes, shortened } from "./markdown";

/** A clause for each key that differs, as deep as both sides are maps. */
export function fieldChanges(before: Fields, after: Fields, above = ""): string[] {
  return unique([...Object.keys(after), ...Object.keys(before)]).flatMap((field) => {
    const [was, is] = [before, after].map((fields) => (Object.hasOwn(fields, field) ? fields[field] : undefined));
    if (meaningOf(was) === meaningOf(is)) return [];
    const [oldMap, newMap] = [was ?? {}, is ?? {}];
    const inner = isDataMap(oldMap) && isDataMap(newMap) ? fieldChanges(oldMap, newMap, `${above}${field}.`) : [];
    return inner.length > 0 ? inner : [`${code(above + field)} ${valueChange(was, is)}`];
  });
}

/** Equal for two values that differ only in the order of keys, or in quotes round a number or a boolean. */
export function meaningOf(data: unknown): string {
  if (Array.isArray(data)) return `[${data.map(meaningOf).join()}]`;
  if (isExpression(data)) return JSON.stringify(data.$node, (key, value) => (key === "asWritten" ? undefined : value));
  if (!isDataMap(data)) return data === undefined || data === null ? String(data) : JSON.stringify(String(data));
  const keys = Object.keys(data).filter((key) => data[key] !== undefined);
  const entries = keys.sort().map((key) => `${JSON.stringify(key)}:${meaningOf(data[key])}`);
  return `{${entries.join()}}`;
}

/** Whether the items that both lists have stand in another order. */
export function isReordered(before: readonly unknown[], after: readonly unknown[]): boolean {
  const [old, next] = [new Set(before), new Set(after)];
  const kept = [...next].filter((item) => old.has(item));
  return [...old].filter((item) => next.has(item)).some((item, place) => item !== kept[place]);
}

function valueChange(was: unknown, is: unknown): string {
  if (is === undefined) return "is removed";
  if (was === undefined) return `is now ${code(written(is))}`;
  if (Array.isArray(was) && Array.isArray(is)) return listChange(was, is);
  const [from, to] = [written(was), written(is)];
  if (`${from}${to}`.includes("\n")) return lineChanges(from, to) ?? "changes";
  return code(shortened(from)) === code(shortened(to)) ? "changes" : `changes from ${code(from)} to ${code(to)}`;
}

function listChange(before: readonly unknown[], after: readonly unknown[]): string {
  const beyond = (items: readonly unknown[], others: readonly unknown[]): string[] => {
    const known = new Set(others.map(meaningOf));
    return items.filter((item) => !known.has(meaningOf(item))).map(written);
  };
  const [gained, lost] = [beyond(after, before), beyond(before, after)];
  const parts = [gained.length > 0 && `gains ${codes(gained)}`, lost.length > 0 && `loses ${codes(lost)}`];
  return parts.filter(Boolean).join(", and ") || (before.length === after.length ? "is in another order" : "changes");
}
