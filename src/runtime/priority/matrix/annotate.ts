import { type AnnotateOptions, byScore, createJobAnnotator, type Job, type Members, placeOf, rebuild } from "./job";
import { type Json, NEXT, type Node, NODE_SIZE, ROOT } from "./json";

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
  const missingFields = json.perShape(({ positions }) => jobFields.filter((field) => !positions.has(field)));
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
