import { BUILDKITE_LIMITS } from "../../common/limits";
import type { Report } from "../../diagnostics/problem";
import { didYouMean } from "../../common/suggest";
import { asDataMap, type Data } from "../../expr/node";
import { combinationCount } from "../../model/matrix";
import {
  allNodes,
  type BuildkiteStep,
  dependsOnOf,
  describeNode,
  type Group,
  type PipelineNode,
} from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";

const { jobsPerUpload, jobsPerBuild, keyLength, concurrencyGroupLength, matrixJobs } = BUILDKITE_LIMITS;

/** The rules of one upload that Buildkite's schema does not hold. */
export function validateSteps(nodes: readonly PipelineNode[], pipeline: Pipeline, report: Report): void {
  const steps = allNodes(nodes).filter((node) => node.kind !== "lane");
  const keys = new Set<string>();
  for (const step of steps) {
    if (step.id !== undefined && keys.has(step.id))
      report(step.origin, `${describeNode(step)}: another Buildkite step has the same key. Rename one of them.`);
    if (step.id !== undefined) keys.add(step.id);
    // Buildkite raises its limits on request, and an imported file has been running.
    for (const message of mistakesIn(step))
      report(step.origin, `${describeNode(step)}: ${message}`, pipeline.imported ? "warning" : "error");
  }
  // An imported file may depend on steps that another upload adds.
  for (const step of pipeline.imported ? [] : steps) {
    for (const key of dependsOnOf(step))
      if (typeof key === "string" && !keys.has(key) && !pipeline.externalKeys?.includes(key))
        report(
          step.origin,
          `${describeNode(step)} depends on "${key}", which no step has as its key.${didYouMean(key, keys)} If another upload adds that step, list the key in the pipeline's externalKeys.`,
        );
  }
  const jobs = steps.reduce((count, step) => count + jobsOf(step), 0);
  if (pipeline.selection) {
    // Selection uploads in parts, and may put a block step before each step.
    const most = jobs + (pipeline.selection.settings.unselected === "block" ? steps.length : 0);
    if (most > jobsPerBuild)
      report(
        pipeline.origin,
        `Pipeline "${pipeline.name}" makes up to ${most} Buildkite jobs, and one build takes ${jobsPerBuild}. Split it.`,
      );
  } else if (jobs > jobsPerUpload && !pipeline.imported) {
    report(
      pipeline.origin,
      `Pipeline "${pipeline.name}" makes ${jobs} Buildkite jobs, and one upload takes ${jobsPerUpload}. Split it, or use matrixFrom(), which uploads in parts.`,
    );
  }
}

function mistakesIn(step: BuildkiteStep | Group): string[] {
  const { concurrency, concurrency_group: group, branches, matrix, parallelism } = step.attributes;
  const rules: [broken: boolean, message: string][] = [
    [
      step.id !== undefined && (step.id.length > keyLength || !/^[\w:.,-]+$/.test(step.id)),
      `a key is up to ${keyLength} letters, digits and "_-:.,". Shorten or rename it.`,
    ],
    [/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(step.id ?? ""), "a key cannot look like a UUID. Rename it."],
    [(concurrency === undefined) !== (group === undefined), "give both concurrency and concurrency_group, or neither."],
    [
      typeof group === "string" && group.length > concurrencyGroupLength,
      `a concurrency group's name is up to ${concurrencyGroupLength} characters. Shorten it.`,
    ],
    [
      step.when !== undefined && branches !== undefined,
      "Buildkite refuses branches together with a condition, and this step has one from its triggers, its when or the fork guard. Put the branches into when.",
    ],
    [
      matrix !== undefined && parallelism !== undefined,
      "Buildkite refuses a matrix together with parallelism. Make the shard a dimension of the matrix.",
    ],
    [
      cellCount(matrix) > matrixJobs,
      `Buildkite's own matrix makes at most ${matrixJobs} jobs. Use the lane's matrix option, which has no such limit.`,
    ],
    [
      step.kind === "group" && step.nodes.some(({ kind }) => kind === "group"),
      "Buildkite's groups cannot nest. Make the inner one a sibling.",
    ],
  ];
  return rules.flatMap(([broken, message]) => (broken ? [message] : []));
}

function jobsOf({ kind, attributes: { matrix, parallelism } }: BuildkiteStep | Group): number {
  return kind === "group" ? 0 : cellCount(matrix) * (typeof parallelism === "number" ? parallelism : 1);
}

function cellCount(matrix: Data | undefined): number {
  const setup = Array.isArray(matrix) ? matrix : asDataMap(matrix).setup;
  return Array.isArray(setup) ? setup.length : combinationCount({ kind: "listed", entries: asDataMap(setup) });
}
