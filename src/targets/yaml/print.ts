import { nonEmpty } from "../../common/objects";
import type { Comments } from "../../model/declared";
import { printKey, printScalar } from "./scalar";
import { isList, notesOf, type Tree, type TreeMap } from "./tree";

const SHORT_WORD = /^[\w./@*-]{1,40}$/;

/** YAML that means the same under 1.1 and 1.2, with no folded line and no anchor. */
export function printYaml(tree: TreeMap, header: string): string {
  const { comment, comments = {} } = notesOf(tree) ?? {};
  const lines = [...commentLines(comment === undefined ? header : `${header}\n\n${comment}`, ""), ""];
  printBlock(tree, undefined, "", lines);
  if (comments["#"]) lines.push(...gapAfter(lines), ...commentLines(comments["#"], ""));
  return `${lines.join("\n")}\n`.replace(/^"on":/m, "on:");
}

// The yaml package spells every scalar. Laying the blocks out here is several times as fast as its documents are.
function printBlock(
  tree: readonly Tree[] | TreeMap,
  inherited: Comments | undefined,
  indent: string,
  lines: string[],
): void {
  const notes = notesOf(tree);
  // Without a prototype, since a user's key may be "constructor".
  const comments: Record<string, string> | undefined =
    (inherited ?? notes?.comments) && Object.assign(Object.create(null), inherited, notes?.comments);
  const inner = `${indent}  `;
  let previous: Tree | undefined;
  for (const key of Object.keys(tree)) {
    const child = (tree as TreeMap)[key];
    if (child === undefined) continue;
    const own = notesOf(child);
    const { before, after, below } =
      (comments ?? own?.comment ?? own?.comments) === undefined
        ? NONE
        : take(comments ?? Object.create(null), key, child);
    if (previous !== undefined && notes?.spaced && (isBlock(child) || isBlock(previous) || before !== undefined))
      lines.push(...gapAfter(lines));
    previous = child;
    if (before !== undefined) lines.push(...commentLines(before, indent));
    const lead = indent + (isList(tree) ? "-" : `${printKey(key)}:`);
    if (!isBlock(child)) {
      const text = printScalar(child);
      const first = text[0] ? `${lead} ${text[0]}` : lead;
      lines.push(after ? [first, ...commentLines(after, "")].join(" ") : first);
      for (const line of text.slice(1)) lines.push(line && indent + line);
    } else if (fitsOneLine(child, below)) {
      lines.push(
        `${lead} ${isList(child) ? `[${child.map((item) => printScalar(item as string)[0]).join(", ")}]` : "{}"}`,
      );
      for (const text of commentsIn(child, below)) lines.push(...commentLines(text, indent));
    } else if (isList(tree)) {
      const start = lines.length;
      printBlock(child, below, inner, lines);
      // An item's first key shares the dash's line, below any comment on that key.
      let at = start;
      for (; lines[at]!.startsWith("#", inner.length); at++) lines[at] = indent + lines[at]!.slice(inner.length);
      lines[at] = `${lead} ${lines[at]!.slice(inner.length)}`;
    } else {
      lines.push(lead);
      printBlock(child, below, inner, lines);
    }
  }
  // A comment whose key is gone still reaches the reader.
  for (const path in comments) if (path !== "#") lines.push(...commentLines(comments[path], indent));
}

interface Taken {
  readonly before?: string;
  readonly after?: string;
  readonly below?: Comments;
}

const NONE: Taken = {};

/** Removes one child's comments from `comments`. Only a one-line scalar has room for one after it. */
function take(comments: Record<string, string>, key: string, child: Tree): Taken {
  const below: Record<string, string> = {};
  const before = [comments[key], notesOf(child)?.comment];
  let after = comments[`${key}#`] ?? notesOf(child)?.comments?.["#"];
  delete comments[key];
  delete comments[`${key}#`];
  for (const [path, text] of Object.entries(comments)) {
    if (!path.startsWith(`${key}/`)) continue;
    if (typeof child === "object" && child !== null) below[path.slice(key.length + 1)] = text;
    else before.push(text);
    delete comments[path];
  }
  if (after !== undefined && ((typeof child === "object" && child !== null) || after.includes("\n"))) {
    before.push(after);
    after = undefined;
  }
  const lines = before.filter((text) => text !== undefined);
  return { before: lines.length > 0 ? lines.join("\n") : undefined, after, below: nonEmpty(below) };
}

/** A blank line, unless a block of text has just ended in one: it would become part of that text. */
function gapAfter(lines: readonly string[]): string[] {
  return lines.at(-1)?.trim() ? [""] : [];
}

function commentsIn(tree: Tree, inherited: Comments | undefined): string[] {
  return Object.entries({ ...inherited, ...notesOf(tree)?.comments }).flatMap(([path, text]) =>
    path === "#" ? [] : [text],
  );
}

function fitsOneLine(tree: readonly Tree[] | TreeMap, inherited: Comments | undefined): boolean {
  if (!isList(tree)) return Object.values(tree).every((value) => value === undefined);
  const isShort =
    tree.every((item) => typeof item !== "object" && SHORT_WORD.test(String(item))) && tree.join(", ").length <= 80;
  return tree.length === 0 || (isShort && commentsIn(tree, inherited).length === 0);
}

function isBlock(tree: Tree): tree is readonly Tree[] | TreeMap {
  return typeof tree === "object" && tree !== null;
}

function commentLines(text: string | undefined, indent: string): string[] {
  if (!text) return [];
  return (
    text
      // eslint-disable-next-line no-control-regex
      .replace(/[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff\ufffe\uffff]/g, "")
      .split(/\r\n?|[\n\u0085\u2028\u2029]/)
      .map((line) => indent + (line === "" || /^ *#/.test(line) ? `#${line}` : `# ${line}`).trimEnd())
  );
}
