import { mapValues, toList } from "../common/objects";
import { asDataMap, type Data, type DataMap, isDataMap, ref, template, type Value, valueOf } from "../expr/node";
import type { Matrix } from "./matrix";
import type { BuildkiteStep } from "./nodes";
import type { Pipeline } from "./pipeline";
import type { Gpu, Runner } from "./runner";
import type { Work } from "./plan/jobs";

/** One of Buildkite's own steps in a lane's terms. */
export function workOf(id: string, step: BuildkiteStep, { buildkite }: Pipeline): Work {
  const { kind, attributes, runner: declared } = step;
  const { agents = buildkite?.agents, timeout_in_minutes: timeout, matrix, concurrency_group: group } = attributes;
  const runner: Runner = {
    kind: declared?.kind ?? "unknown",
    labels: [],
    agents: tagsOf(agents),
    gpu: total(gpusOfContainers(step)) ?? declared?.gpu,
  };
  return {
    id,
    routes: kind === "command" ? [{ runner }] : [],
    steps: [],
    matrix: matrix ? matrixOf(matrix) : undefined,
    timeoutMinutes: (timeout ?? undefined) as Value | undefined,
    concurrency: group ? { group: group as Value } : undefined,
    buildkite: attributes,
  };
}

/** A step's `agents`, which is a map or a list of "key=value". */
export function tagsOf(agents: Data | undefined): Record<string, Value> {
  const pairs = Array.isArray(agents)
    ? agents.flatMap((pair) => (typeof pair === "string" ? [pair.split(/=(.*)/s)] : []))
    : Object.entries(agents ?? {});
  return mapValues(Object.fromEntries(pairs.filter(([, value]) => value !== null)), withCell);
}

/** Buildkite takes its switches as booleans or as text. */
export function isOn(value: Data | undefined): boolean {
  return Boolean(value) && value !== "false";
}

/** Turns `{{matrix}}` and `{{matrix.NAME}}` into references. */
function withCell(value: Value): Value {
  if (typeof value !== "string") return value;
  const pieces = value.split(/\{\{\s*matrix(?:\.([\w-]+))?\s*\}\}/);
  return valueOf(template(pieces.map((piece = "matrix", place) => (place % 2 ? ref("matrix", piece) : piece))));
}

/** What a step asks of Kubernetes through its plugin, and otherwise what its runner has. */
export function gpuOfStep(step: BuildkiteStep): Gpu | undefined {
  const asked = gpusOfContainers(step);
  const gpu = asked.find(({ count }) => count > 0) ?? asked[0] ?? step.runner?.gpu;
  return gpu?.count === 0 ? undefined : gpu;
}

/** A count is 0 for a container that says that it wants none. */
function gpusOfContainers({ attributes }: BuildkiteStep): Gpu[] {
  // A container may give its count twice, as a request and as a limit.
  const containers = (JSON.stringify(attributes.plugins) ?? "").split('"resources":');
  return containers.flatMap((text) => {
    const [, vendor, count] = /"(nvidia|amd)\.com\/gpu":"?(\d+)/.exec(text) ?? [];
    return vendor === undefined ? [] : { vendor, count: Number(count) };
  });
}

function total(gpus: readonly Gpu[]): Gpu | undefined {
  const [first] = gpus;
  return first && { ...first, count: gpus.reduce((sum, { count }) => sum + count, 0) };
}

/** An adjustment skips a combination or adds one. A matrix of one unnamed dimension gets the key "matrix". */
function matrixOf(matrix: Data): Matrix {
  const { setup, adjustments } = isDataMap(matrix) ? matrix : { setup: matrix, adjustments: [] };
  const named = (data: Data | undefined): DataMap => (isDataMap(data) ? data : { matrix: data });
  const dimensions = mapValues(named(setup), toList<Data>);
  // Buildkite compares values as text.
  const cellOf = (change: DataMap): DataMap =>
    mapValues(
      named(Array.isArray(change.with) ? change.with[0] : change.with),
      (value, key) => dimensions[key]?.find((listed) => String(listed) === String(value)) ?? value,
    );
  const changes = toList<Data>(adjustments).map(asDataMap);
  return {
    kind: "listed",
    entries: {
      ...dimensions,
      exclude: changes.filter(({ skip }) => isOn(skip)).map(cellOf),
      include: changes.filter(({ skip }) => !isOn(skip)).map(cellOf),
    },
  };
}
