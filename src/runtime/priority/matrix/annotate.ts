import type { Scorer, Sum } from "../score";
import { type Json, type Node, ROOT, type Shape } from "./json";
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

/** Annotates one job. `members` holds the text of any values that changed inside it, by position. */
export function createJobAnnotator(
  json: Json,
  { scorer, namespace, skipQueuePr, warn }: AnnotateOptions,
): (node: Node, path: string, children: readonly Node[], members?: readonly (string | undefined)[]) => Job {
  const tokenOf = createTokenMaker(json, namespace);
  const ending = skipQueuePr === undefined ? "}" : `,"skip-queue-pr":${skipQueuePr}}`;
  let warned = false;
  return (node, path, children, members) => {
    const sum = scorer(json, node, children);
    const { keys, positions } = json.shape(node);
    const old = ANNOTATIONS.find((key) => positions.has(key));
    if (old && !warned)
      warn(`${placeOf(path)} already has "${old}". The scorer's own fields replace those of the input.`);
    warned ||= old !== undefined;
    const kept = old ? (position: number): boolean => !ANNOTATIONS.includes(keys[position]!) : undefined;
    const body = (old || members ? rebuild(json, node, children, members, kept) : json.source(node)).slice(0, -1);
    const added = `"priority":"${sum.text}","queue-token":"${tokenOf(node, path)}"${ending}`;
    return { node, path, sum, text: body.length > 1 ? `${body},${added}` : body + added };
  };
}

export interface MatrixOptions extends AnnotateOptions {
  /** An object that has all of these, at any depth, is a job. */
  readonly jobFields: readonly string[];
  /** Sorts the jobs of each list among themselves. */
  readonly sort?: boolean;
  readonly onJob?: (job: Job) => void;
}

/** The matrix as JSON, with every job annotated. */
export function annotateMatrix(json: Json, options: MatrixOptions): string {
  const { jobFields, sort, onJob, warn } = options;
  const annotate = createJobAnnotator(json, options);
  const lacking = new Map<Shape, readonly string[]>();
  const incomplete = { count: 0, first: "" };
  let jobs = 0;

  function missingFields(node: Node): readonly string[] {
    const shape = json.shape(node);
    if (!lacking.has(shape))
      lacking.set(
        shape,
        jobFields.filter((field) => !shape.positions.has(field)),
      );
    return lacking.get(shape)!;
  }

  /** A job, the new text of a container that holds jobs, or undefined where nothing changes. */
  function visit(node: Node, path: string, insideJob: boolean): Job | string | undefined {
    const missing = json.isObject(node) ? missingFields(node) : undefined;
    const isJob = missing?.length === 0;
    if (missing && !isJob && !insideJob && missing.length < jobFields.length && incomplete.count++ === 0) {
      incomplete.first = `${placeOf(path)} has no "${missing[0]}"`;
    }
    const children = json.children(node);
    let changed: (Job | string | undefined)[] | undefined;
    for (let position = 0; position < children.length; position++) {
      const child = children[position]!;
      if (!json.hasChildren(child)) continue;
      const name = missing ? json.shape(node).keys[position]! : String(position);
      const result = visit(child, node === ROOT ? name : `${path}/${name}`, insideJob || isJob);
      // Only a sort needs more of a job than its text.
      if (result !== undefined) (changed ??= [])[position] = sort ? result : textOf(result);
    }
    if (changed && sort && !missing) changed = withJobsSorted(changed);
    const members = changed?.map(textOf);
    if (isJob) {
      const job = annotate(node, path, children, members);
      jobs++;
      onJob?.(job);
      return job;
    }
    return members && rebuild(json, node, children, members);
  }

  const result = textOf(visit(ROOT, "", false)) ?? json.text;
  if (incomplete.count > 0) {
    const others = incomplete.count > 1 ? `, like ${incomplete.count - 1} more` : "";
    warn(`${incomplete.first}, so it is not scored${others}. A job has the fields ${jobFields.join(", ")}.`);
  } else if (jobs === 0 && lacking.size > (json.isObject(ROOT) ? 1 : 0)) {
    warn(`Nothing was scored: no object has the fields ${jobFields.join(", ")}. The policy's job-fields names others.`);
  }
  return result;
}

function textOf(result: Job | string | undefined): string | undefined {
  return typeof result === "object" ? result.text : result;
}

function withJobsSorted(items: readonly (Job | string | undefined)[]): (Job | string | undefined)[] {
  const jobs = items.filter((item) => typeof item === "object").sort(byScore);
  let next = 0;
  return items.map((item) => (typeof item === "object" ? jobs[next++] : item));
}

function rebuild(
  json: Json,
  node: Node,
  children: readonly Node[],
  changed: readonly (string | undefined)[] = [],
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
