import type { Scorer, Sum } from "../score";
import { type Json, NEXT, type Node, NODE_SIZE, ROOT, SHAPE, type Shape } from "./json";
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
type Members = readonly (string | undefined)[];

/** Annotates one job. */
export function createJobAnnotator(
  json: Json,
  { scorer, namespace, skipQueuePr, warn }: AnnotateOptions,
): (node: Node, path: string, children: readonly Node[], members?: Members) => Job {
  const tokenOf = createTokenMaker(json, namespace);
  const ending = skipQueuePr === undefined ? "}" : `,"skip-queue-pr":${skipQueuePr}}`;
  const oldAnnotation = perShape(json, ({ positions }) => ANNOTATIONS.find((key) => positions.has(key)) ?? "");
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

/** Works a fact about an object's keys out once for all objects that share them. */
function perShape<Fact>(json: Json, factOf: (shape: Shape) => Fact): (object: Node) => Fact {
  const facts: Fact[] = [];
  return (object) => (facts[json.tape[object + SHAPE]!] ??= factOf(json.shape(object)));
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
  const missingFields = perShape(json, ({ positions }) => jobFields.filter((field) => !positions.has(field)));
  const incomplete = { count: 0, first: "" };
  let jobs = 0;
  let objects = 0;

  function holdsJob(node: Node): boolean {
    for (let inner = node + NODE_SIZE; inner < json.tape[node + NEXT]!; inner += NODE_SIZE) {
      if (json.isObject(inner) && missingFields(inner).length === 0) return true;
    }
    return false;
  }

  /** A job, the new text of a container that holds jobs, or undefined where nothing changes. */
  function visit(node: Node, path: string, insideJob: boolean): Job | string | undefined {
    const missing = json.isObject(node) ? missingFields(node) : undefined;
    if (missing && node !== ROOT) objects++;
    const isJob = missing?.length === 0;
    if (missing && !isJob && !insideJob && missing.length < jobFields.length && incomplete.count++ === 0) {
      incomplete.first = `${placeOf(path)} has no "${missing[0]}"`;
    }
    const children = json.children(node);
    const members = isJob && !holdsJob(node) ? undefined : visitChildren(node, children, path, insideJob || isJob);
    if (!isJob) return members && rebuild(json, node, children, members);
    const job = annotate(node, path, children, members);
    jobs++;
    onJob?.(job);
    return job;
  }

  function visitChildren(node: Node, children: readonly Node[], path: string, insideJob: boolean): Members | undefined {
    const keys = json.isObject(node) ? json.shape(node).keys : undefined;
    let changed: (Job | string | undefined)[] | undefined;
    for (let position = 0; position < children.length; position++) {
      const child = children[position]!;
      if (!json.hasChildren(child)) continue;
      const name = keys ? keys[position]! : String(position);
      const result = visit(child, node === ROOT ? name : `${path}/${name}`, insideJob);
      // Only a sort needs more of a job than its text.
      if (result !== undefined) (changed ??= [])[position] = sort ? result : textOf(result);
    }
    return (changed && sort && !keys ? withJobsSorted(changed) : changed)?.map(textOf);
  }

  const result = textOf(visit(ROOT, "", false)) ?? json.text;
  if (incomplete.count > 0) {
    const others = incomplete.count > 1 ? `, like ${incomplete.count - 1} more` : "";
    warn(`${incomplete.first}, so it is not scored${others}. A job has the fields ${jobFields.join(", ")}.`);
  } else if (jobs === 0 && objects > 0) {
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
