import { isPlainObject } from "../../common/objects";
import { splitAtExpressions } from "../../expr/github/parse";
import type { Tree, TreeMap } from "../yaml/tree";

const TEXT = new Set(["name", "run", "working-directory"]);
const MAPS_OF_TEXT = new Set(["env", "with"]);
const VALUES = new Set(["uses", "if", "shell", "timeout-minutes", "continue-on-error"]);

const accepted = new Set<string>();

/**
 * Most of a workflow is steps, and most steps are put together from the same few parts: a set of keys, an action, a
 * condition, an expression. GitHub's parser judges each part by itself, so a step of accepted parts needs no second look.
 */
export class AcceptedSteps {
  private readonly pending: string[] = [];

  /** If not, the step is taken to be on its way to the parser. */
  has(step: Tree): boolean {
    const parts = isPlainObject(step) ? partsOf(step as TreeMap) : undefined;
    if (parts?.every((part) => accepted.has(part))) return true;
    this.pending.push(...(parts ?? []));
    return false;
  }

  /** For a workflow in which the parser found no fault. */
  confirm(): void {
    for (const part of this.pending) accepted.add(part);
  }
}

/** Undefined for a step whose neighbours matter, as they do to one with an id. */
function partsOf(step: TreeMap): string[] | undefined {
  const parts: string[] = [];
  let keys = "keys";
  for (const key in step) {
    const value = step[key];
    if (value === undefined) continue;
    keys += ` ${key}`;
    if (TEXT.has(key)) addText(parts, key, value);
    else if (VALUES.has(key)) parts.push(`${key} ${JSON.stringify(value)}`);
    else if (MAPS_OF_TEXT.has(key) && isPlainObject(value)) {
      const names = Object.keys(value).filter((name) => value[name] !== undefined);
      parts.push(`${key} names ${JSON.stringify(names)}`);
      for (const name of names) addText(parts, key, value[name] as Tree);
    } else return undefined;
  }
  parts.push(keys);
  return parts;
}

/** Of a text, the parser reads only the expressions. */
function addText(parts: string[], key: string, value: Tree): void {
  if (typeof value === "string" && !value.includes("${{")) return;
  const pieces = typeof value === "string" ? splitAtExpressions(value) : undefined;
  if (!pieces) parts.push(`${key} ${JSON.stringify(value)}`);
  else for (let place = 1; place < pieces.length; place += 2) parts.push(`${key} holds ${pieces[place]}`);
}
