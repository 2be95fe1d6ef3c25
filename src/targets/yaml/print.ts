import { Document, type Node, Pair, Scalar, YAMLMap, YAMLSeq } from "yaml";
import type { Comments } from "../../model/declared";
import { entriesOf, isList, notesOf, type Tree, type TreeMap } from "./tree";

// Parsers disagree on these when they stand bare: YAML 1.1 takes some for line breaks, and go-yaml refuses others.
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const SHORT_WORD = /^[\w./@*-]{1,40}$/;

/** YAML that means the same under 1.1 and 1.2, with no folded line and no anchor. */
export function printYaml(tree: TreeMap, header: string): string {
  const document = new Document(undefined, { compat: "yaml-1.1" });
  const { comment, comments = {} } = notesOf(tree) ?? {};
  document.contents = toNode(tree, {});
  document.commentBefore = commentText(comment === undefined ? header : `${header}\n\n${comment}`) ?? null;
  document.comment = commentText(comments["#"]) ?? null;
  return document
    .toString({ lineWidth: 0, flowCollectionPadding: false, doubleQuotedAsJSON: true, nullStr: "", commentString })
    .replace(/^"on":/m, "on:")
    .replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function toNode(tree: Tree, inherited: Comments): Node {
  if (typeof tree !== "object" || tree === null) return toScalar(tree);
  const notes = notesOf(tree);
  // Without a prototype, since a user's key may be "constructor".
  const comments: Record<string, string> = Object.assign(Object.create(null), inherited, notes?.comments);
  const entries = entriesOf(tree);
  const collection = isList(tree) ? new YAMLSeq<Node>() : new YAMLMap<Node, Node>();
  let hasComment = false;
  for (const [place, [key, child]] of entries.entries()) {
    const own = take(comments, key, child);
    const value = toNode(child, own.below);
    const lead = isList(tree) ? value : toScalar(key);
    lead.commentBefore = commentText(own.before);
    lead.spaceBefore =
      place > 0 &&
      notes?.spaced === true &&
      (isBlock(child) || isBlock(entries[place - 1]![1]) || own.before !== undefined);
    if (value instanceof Scalar) value.comment = commentText(own.after);
    hasComment ||= own.before !== undefined || own.after !== undefined;
    if (collection instanceof YAMLSeq) collection.items.push(value);
    else collection.items.push(new Pair(lead, value));
  }
  // A comment whose key is gone still reaches the reader.
  const strays = Object.entries(comments).flatMap(([path, text]) => (path === "#" ? [] : [text]));
  if (strays.length > 0) collection.comment = commentText(strays.join("\n"));
  collection.flow = entries.length === 0 || (isList(tree) && !hasComment && strays.length === 0 && fitsOneLine(tree));
  return collection;
}

/** Removes one child's comments from `comments`. Only a one-line scalar has room for one after it. */
function take(
  comments: Record<string, string>,
  key: string,
  child: Tree,
): { before?: string; after?: string; below: Comments } {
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
  return { before: lines.length > 0 ? lines.join("\n") : undefined, after, below };
}

function toScalar(value: string | number | boolean | null): Scalar {
  const scalar = new Scalar(value);
  if (typeof value !== "string") return scalar;
  if (value.search(UNPRINTABLE) >= 0 || value === "=" || value === "<<" || /^\s+$|^[ \t]*\n|^\t/.test(value))
    scalar.type = Scalar.QUOTE_DOUBLE;
  else if (value.includes("\n")) scalar.type = Scalar.BLOCK_LITERAL;
  return scalar;
}

function fitsOneLine(list: readonly Tree[]): boolean {
  return (
    list.every((item) => typeof item !== "object" && SHORT_WORD.test(String(item))) && list.join(", ").length <= 80
  );
}

function isBlock(tree: Tree): boolean {
  return typeof tree === "object" && tree !== null;
}

function commentText(text: string | undefined): string | undefined {
  // eslint-disable-next-line no-control-regex
  return text?.replace(/\r\n?|[\u0085\u2028\u2029]/g, "\n").replace(/[\0-\x08\x0b-\x1f]/g, "") || undefined;
}

function commentString(text: string): string {
  return text
    .split("\n")
    .map((line) => (line === "" || /^ *#/.test(line) ? `#${line}` : `# ${line}`).trimEnd())
    .join("\n");
}
