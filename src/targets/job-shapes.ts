import { isExpression, type Value } from "../expr/node";
import type { Lane } from "../model/lane";
import { DEFAULT_HOSTED_RUNNER, type Route } from "../model/runner";

/** Patterns for the names that GitHub gives a lane's jobs. */
export function githubJobNames({ id, name = id, matrix, call }: Lane): string[] {
  const own = patternOf(name);
  // Unless the name reads the matrix, a cell's values follow it. A name that is too long loses its end.
  const names = [own, ...(matrix ? [`${own} (*`] : [])];
  return call ? names.map((one) => `${one} / *`) : names;
}

/** "*" stands for what only a run knows. */
function patternOf(value: Value): string {
  if (!isExpression(value)) return String(value).trim();
  const node = value.$node;
  return node.kind === "template" ? node.parts.map((part) => (typeof part === "string" ? part : "*")).join("") : "*";
}

/** Where a job of Lanewright's own runs: beside the all-green lane, which is how a team without hosted runners says so. */
export function smallJobRoutes(lanes: readonly Lane[]): readonly Route[] {
  return lanes.find(({ role }) => role === "all-green")?.routes ?? [{ runner: DEFAULT_HOSTED_RUNNER }];
}
