import { InputError } from "../../common/errors";
import { BUILDKITE_LIMITS, GITHUB_LIMITS } from "../../common/limits";
import { nearest } from "../../common/suggest";
import type { Platform } from "../host/run-facts";
import { type Json, type Node, ROOT } from "../priority/matrix/json";
import type { PlanSpec } from "./spec";

// The build's own steps, and retries, count against its limit too.
const BUILDKITE_RESERVE = 100;
// GitHub allows a job 1 MB of outputs, which it counts in UTF-16.
const GITHUB_OUTPUT_LENGTH = 500_000;

/** The jobs of a matrix, each checked here so that a mistake in one costs no GPU time. */
export function cellsOf(json: Json, fields: PlanSpec["fields"]): Node[] {
  const isWrapped = json.isObject(ROOT) && json.shape(ROOT).keys.length === 1;
  const list = (isWrapped ? json.member(ROOT, "include") : undefined) ?? ROOT;
  if (!json.isArray(list)) {
    throw new InputError('The matrix must be a JSON list of jobs, such as [{"model":"small"}], or {"include": [...]}.');
  }
  const cells = json.children(list);
  for (const [index, cell] of cells.entries()) {
    if (!json.isObject(cell))
      throw new InputError(`Job ${index} of the matrix must be an object; got ${brief(json, cell)}.`);
    for (const [name, type] of Object.entries(fields)) {
      if (type === "any") continue;
      const value = json.member(cell, name);
      if (value === undefined) {
        const near = nearest(
          name,
          json.shape(cell).keys.filter((key) => !Object.hasOwn(fields, key)),
        );
        throw new InputError(
          `Job ${index} of the matrix has no "${name}"${near ? `, only "${near}"` : ""}: ${brief(json, cell)}`,
        );
      }
      if (typeof JSON.parse(json.source(value)) !== type) {
        throw new InputError(`In job ${index} of the matrix, "${name}" must be a ${type}; got ${brief(json, value)}.`);
      }
    }
  }
  return cells;
}

export function checkSize(platform: Platform, jobs: number, length: number): void {
  const [limit, holder] =
    platform === "github"
      ? [GITHUB_LIMITS.matrixJobs, "a GitHub matrix"]
      : [platform === "buildkite" ? BUILDKITE_LIMITS.jobsPerBuild - BUILDKITE_RESERVE : Infinity, "a Buildkite build"];
  if (jobs > limit) {
    throw new InputError(
      `The matrix has ${jobs} jobs, and ${holder} has room for ${limit}. Print fewer, or split the sweep.`,
    );
  }
  if (platform === "github" && length > GITHUB_OUTPUT_LENGTH) {
    throw new InputError(
      `The matrix is ${length} characters long, and GitHub passes on ${GITHUB_OUTPUT_LENGTH}. Keep large values in files.`,
    );
  }
}

function brief(json: Json, node: Node): string {
  const text = json.source(node);
  return text.length > 200 ? `${text.slice(0, 200)}...` : text;
}
