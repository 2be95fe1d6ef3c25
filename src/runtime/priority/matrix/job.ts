import type { Scorer, Sum } from "../score";
import type { Json, Node } from "./json";
import { createTokenMaker } from "./token";

export interface Job {
  readonly node: Node;
  /** Keys and indexes from the matrix's root, joined by "/". */
  readonly path: string;
  readonly sum: Sum;
  /** The job as JSON, with its annotations. */
  readonly text: string;
}

export interface AnnotateOptions {
  readonly scorer: Scorer;
  readonly namespace: string;
  /** The pull request that asks to skip the queue. */
  readonly skipQueuePr?: number;
  readonly warn: (message: string) => void;
}

/** The fields that the scorer sets on a job. */
export const ANNOTATIONS = ["priority", "queue-token", "skip-queue-pr"];

/** Highest score first; a stable sort keeps equal jobs in their order. */
export const byScore = (a: Job, b: Job): number => b.sum.thousandths - a.sum.thousandths;

/** The new text of the values that changed inside a container, by position. */
export type Members = readonly (string | undefined)[];

/** Annotates one job. */
export function createJobAnnotator(
  json: Json,
  { scorer, namespace, skipQueuePr, warn }: AnnotateOptions,
): (node: Node, path: string, children: readonly Node[], members?: Members) => Job {
  const tokenOf = createTokenMaker(json, namespace);
  const ending = skipQueuePr === undefined ? "}" : `,"skip-queue-pr":${skipQueuePr}}`;
  const oldAnnotation = json.perShape(({ positions }) => ANNOTATIONS.find((key) => positions.has(key)) ?? "");
  let warned = false;

  function withoutOld(node: Node, path: string, children: readonly Node[], members?: Members): string {
    const [old, { keys }] = [oldAnnotation(node), json.shape(node)];
    if (old && !warned)
      warn(`${placeOf(path)} already has "${old}". The scorer's own fields replace those of the input.`);
    warned ||= old !== "";
    return rebuild(json, node, children, members, (position) => !ANNOTATIONS.includes(keys[position]!));
  }

  return (node, path, children, members) => {
    const sum = scorer(json, node, children);
    const own = members || oldAnnotation(node) ? withoutOld(node, path, children, members) : json.source(node);
    // Joined text is one flat string, which costs the garbage collector less to keep than a chain of parts.
    const added = [
      own.length > 2 ? ',"priority":"' : '"priority":"',
      sum.text,
      '","queue-token":"',
      tokenOf(node, children, path),
      '"',
      ending,
    ];
    return { node, path, sum, text: own.slice(0, -1) + added.join("") };
  };
}

/** A container as JSON, with its changed members in place of the old. */
export function rebuild(
  json: Json,
  node: Node,
  children: readonly Node[],
  changed: Members = [],
  keep?: (position: number) => boolean,
): string {
  const texts = children.map((child, position) => json.lead(child) + (changed[position] ?? json.source(child)));
  const parts = keep ? texts.filter((_, position) => keep(position)) : texts;
  // With the brackets on the parts, the join is the only copy of a large list.
  parts[0] = (json.isObject(node) ? "{" : "[") + (parts[0] ?? "");
  parts[parts.length - 1] += json.isObject(node) ? "}" : "]";
  return parts.join(",");
}

export function placeOf(path: string): string {
  return `The object at /${path}`;
}
