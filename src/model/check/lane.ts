import { formatDuration } from "../../common/duration";
import { patternProblem } from "../../common/globs";
import { nonEmpty } from "../../common/objects";
import type { Report } from "../../diagnostics/problem";
import { didYouMean } from "../../common/suggest";
import { Facts } from "../../expr/evaluate/facts";
import type { Json } from "../../expr/node";
import { gpuCommand } from "../../runtime/gpu/spec";
import { isFor } from "../declared";
import { isHostedLabel } from "../../common/hosted-labels";
import type { Lane } from "../lane";
import { type Cell, combinationCount, covers, dimensionsOf, expandMatrix, MOST_COMBINATIONS } from "../matrix";
import type { Pipeline } from "../pipeline";
import { everyMachine } from "../plan/machines";
import { gpuOf, type Runner } from "../runner";
import { callOf } from "../step";
import { TARGET_TRAITS, type TargetTraits } from "../traits";

export function checkLane(lane: Lane, { targets }: Pipeline, report: Report): void {
  const own = targets.filter((target) => isFor(target)(lane));
  const traits = own.map((target) => TARGET_TRAITS[target]);
  const mistakes = [
    ...runnerMistakes(lane, traits),
    ...cellRunnerMistakes(lane),
    ...matrixMistakes(lane, traits),
    ...pathMistakes(lane),
  ];
  for (const target of own)
    if (lane.steps.length > 0 && !lane.steps.some(isFor(target)))
      mistakes.push(`has no step for ${target}. Give the lane the only that its steps have.`);
  for (const mistake of mistakes) report(lane.origin, `Lane "${lane.id}" ${mistake}`);
  if (lane.matrix && nonEmpty(lane.outputs))
    report(
      lane.origin,
      `Lane "${lane.id}" has a matrix and outputs, so whichever cell ends last sets them. Use an artifact to gather each cell's result.`,
      "warning",
    );
}

function runnerMistakes({ routes, timeoutMinutes }: Lane, traits: readonly TargetTraits[]): string[] {
  const vendor = gpuOf(routes)?.vendor;
  if (routes.some(({ runner }) => runner.gpu?.vendor !== vendor)) {
    return [
      "falls back between runners that differ in their GPUs, and tests that find none tend to skip and pass. Give every choice GPUs of one vendor, or make two lanes.",
    ];
  }
  if (typeof timeoutMinutes !== "number") return [];
  const owner = routes.some(({ runner }) => isSurelyHosted(runner)) ? "hosted" : "selfHosted";
  return traits
    .filter(({ jobMinutes }) => timeoutMinutes > jobMinutes[owner])
    .map(
      ({ title, jobMinutes }) =>
        `has a timeout of ${formatDuration(timeoutMinutes * 60_000)}, but ${title} ends a job on its runner after ${formatDuration(jobMinutes[owner] * 60_000)}. Shorten it.`,
    );
}

/** What a runner says of its GPUs holds for every label that the matrix gives it. */
function cellRunnerMistakes(lane: Lane): string[] {
  if (!lane.matrix || !callOf(gpuCommand, lane.steps)) return [];
  const hosted = everyMachine(lane, new Facts(), { target: "github", runners: [] }).find(
    ({ labels }) => labels.length > 0 && labels.every(isHostedLabel),
  );
  if (!hosted) return [];
  return [
    `expects GPUs in every cell, but one runs on ${hosted.labels.join(", ")}, which has none. Put the runners in the matrix, as in matrix: { on: [h100, runner.hosted("${hosted.labels[0]}")] }.`,
  ];
}

function isSurelyHosted({ kind, labels }: Runner): boolean {
  if (kind !== "unknown") return kind === "hosted";
  return labels.length === 1 && typeof labels[0] === "string" && isHostedLabel(labels[0]);
}

function pathMistakes({ paths }: Lane): string[] {
  if (paths?.every((pattern) => pattern.startsWith("!")))
    return ['has paths that only exclude, so nothing matches. Put "**" first.'];
  return (paths ?? [])
    .flatMap((pattern) => patternProblem(pattern) ?? [])
    .map((problem) => `has a wrong path. ${problem}`);
}

export function matrixMistakes({ matrix }: Pick<Lane, "matrix">, traits: readonly TargetTraits[]): string[] {
  if (matrix?.kind !== "listed") return [];
  if (combinationCount(matrix) > MOST_COMBINATIONS)
    return [
      `has ${combinationCount(matrix)} combinations, and synth looks at no more than ${MOST_COMBINATIONS}. List the wanted ones in include.`,
    ];
  const cells = expandMatrix(matrix);
  if (!cells) return [];
  const entries = matrix.entries as Readonly<Record<string, readonly Json[]>>;
  const misses = ((entries.exclude ?? []) as readonly Cell[])
    .flatMap((unwanted) => Object.entries(unwanted))
    .flatMap(([key, value]) => {
      const dimensions = dimensionsOf(entries);
      if (!dimensions.includes(key))
        return [`excludes by "${key}", which is no dimension of its matrix.${didYouMean(key, dimensions)}`];
      return entries[key]?.some((own) => covers(own, value))
        ? []
        : [`excludes ${key} ${JSON.stringify(value)}, which is none of that dimension's values. Correct or remove it.`];
    });
  if (cells.length === 0) return [...misses, "has a matrix with no cell. Give it one, or remove the lane."];
  const excesses = traits
    .filter(({ mostCells }) => cells.length > mostCells)
    .map(
      ({ title, mostCells }) => `has ${cells.length} cells, and ${title} runs at most ${mostCells}. Split the lane.`,
    );
  return [...misses, ...excesses];
}
