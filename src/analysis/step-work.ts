import { isPlainObject, toList } from "../common/objects";
import { type Data, type DataMap, type Value } from "../expr/node";
import type { Matrix } from "../model/matrix";
import type { BuildkiteStep } from "../model/nodes";
import type { Pipeline } from "../model/pipeline";
import { routeOfAgents } from "./machines";
import type { Work } from "./plan/jobs";

/** One of Buildkite's own steps in a lane's terms. */
export function workOf(id: string, { kind, attributes }: BuildkiteStep, { buildkite }: Pipeline): Work {
  const { agents = buildkite?.agents, timeout_in_minutes: timeout, matrix, concurrency_group: group } = attributes;
  return {
    id,
    routes: kind === "command" ? [routeOfAgents(agents)] : [],
    steps: [],
    matrix: matrix ? matrixOf(matrix) : undefined,
    timeoutMinutes: (timeout ?? undefined) as Value | undefined,
    concurrency: group ? { group: group as Value } : undefined,
    buildkite: attributes,
  };
}

/** An adjustment skips a combination or adds one. A matrix of one unnamed dimension gets the key "matrix". */
function matrixOf(matrix: Data): Matrix {
  const { setup, adjustments } = isPlainObject(matrix) ? (matrix as DataMap) : { setup: matrix, adjustments: [] };
  const named = (data: Data | undefined): DataMap => (isPlainObject(data) ? (data as DataMap) : { matrix: data });
  const changes = toList(adjustments) as readonly DataMap[];
  const cellOf = (change: DataMap): DataMap => named(Array.isArray(change.with) ? change.with[0] : change.with);
  return {
    kind: "listed",
    entries: {
      ...Object.fromEntries(Object.entries(named(setup)).map(([key, values]) => [key, toList(values)])),
      exclude: changes.filter(({ skip }) => skip).map(cellOf),
      include: changes.filter(({ skip }) => !skip).map(cellOf),
    },
  };
}
