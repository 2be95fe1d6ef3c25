import { isPlainObject, toList, uniqueBy } from "../../common/objects";
import type { Json, Value } from "../../expr/node";
import { refsIn } from "../../expr/walk";
import { gpuCommand } from "../../runtime/gpu/spec";
import type { Target } from "../declared";
import { gpusCheckedBy } from "../gpu-check";
import type { Lane } from "../lane";
import { isSelfHosted, type Route, type Runner } from "../runner";
import type { Evaluation } from "../../expr/evaluate/evaluation";
import { explore, type Outcomes } from "../../expr/evaluate/explore";
import type { Facts } from "../../expr/evaluate/facts";
import { type Evaluated, show } from "../../expr/evaluate/unknown";
import { callOf } from "../step";
import { factsPerCell } from "./cells";

/** A runner that a job may get, with its expressions worked out. */
export interface Machine {
  /** GitHub's labels with "group:NAME" for a runner group, or Buildkite's tags as "key=value". */
  readonly labels: readonly string[];
  readonly selfHosted: boolean;
  readonly gpus: number;
  /** It is made for the job, and its labels with it. */
  readonly onDemand?: boolean;
}

/** What is known of the runners beyond the pipeline itself. */
export interface Fleet {
  readonly target: Target;
  /** Every runner that exists, if the user has declared them. */
  readonly runners: readonly Runner[];
}

/** What a job's GPU check tells of its GPUs. */
interface CheckedGpus {
  readonly proven?: number;
  /** A Buildkite step that lists its own GPUs checks for only one. */
  readonly atLeast?: number;
}

/** How each target spells a runner. */
const LABELS: Readonly<Record<Target, (runner: Runner, valueOf: (value: Value) => Evaluated) => string[]>> = {
  github({ group, labels }, valueOf) {
    const own = labels.flatMap((label) => (typeof label === "string" ? label : spread(valueOf(label))));
    return group === undefined ? own : [`group:${show(valueOf(group))}`, ...own];
  },
  buildkite: ({ agents = {} }, valueOf) =>
    Object.entries(agents).map(([tag, value]) => `${tag}=${show(valueOf(value))}`),
};

const GPU_MODEL = String.raw`[ahv]100|[ah]800|[bh][23]00|gb[23]00|a10g?|a6000|l40?s?|t4|mi\d{3}x?|rtx-?\d{4}`;
const GPU_WORD = new RegExp(`(?<![a-z])(x?gpus?|cuda|rocm|nvidia|${GPU_MODEL}|g4dn|g[56]e?|p[45]d?)(?![a-z])`, "i");
// As in 8gpu, 8xh100, h100x8, gpus=8 and gpu_8_queue. The 8 of gpu-8 may be the machine's number.
const GPU_COUNT = new RegExp(
  String.raw`(?<![a-z\d.])(?:(\d{1,2})(?:[-x]?gpus?|x-?(?:${GPU_MODEL}))|(?:${GPU_MODEL})-?x(\d{1,2})|gpu_(\d{1,2})_queue)(?![a-z])|gpus=(\d+)`,
  "i",
);

/** Every runner that a lane may get. For a matrix, `facts` hold one cell. */
export function machinesOf(lane: Pick<Lane, "routes" | "steps" | "buildkite">, facts: Facts, fleet: Fleet): Machine[] {
  const last = lane.routes.at(-1);
  if (!last) return [];
  const checks = { proven: provenGpus(lane), atLeast: gpusCheckedBy(lane.buildkite?.plugins) };
  const reach = (choose: (evaluation: Evaluation) => Route): Outcomes<Machine> =>
    explore(facts, (evaluation) =>
      machineOf(choose(evaluation).runner, (value) => evaluation.valueOf(value), fleet, checks),
    );
  const { results, complete } = reach(
    (evaluation) => lane.routes.find(({ when }) => !when || evaluation.holds(when.$node)) ?? last,
  );
  const unreached = complete ? [] : lane.routes.flatMap((route) => reach(() => route).results);
  return uniqueBy([...results, ...unreached], ({ labels }) => labels.join("\n"));
}

/** Every runner that a lane may get, in any of its cells. */
export function everyMachine(lane: Pick<Lane, "routes" | "steps" | "matrix">, facts: Facts, fleet: Fleet): Machine[] {
  const variesByCell = refsIn(lane.routes).some(([context]) => context === "matrix");
  const all = (variesByCell ? factsPerCell(lane, facts) : [facts]).flatMap((own) => machinesOf(lane, own, fleet));
  return uniqueBy(all, ({ labels }) => labels.join("\n"));
}

/** Whether a machine's label has no part that only a run can tell. */
export function isSettled(label: string): boolean {
  return !/\$[{A-Za-z]/.test(label);
}

/** The declared runners that have every one of the labels. */
export function runnersWith(labels: readonly string[], { runners, target }: Fleet): Runner[] {
  return runners.filter((runner) => {
    const own = declaredLabels(runner, target).map((label) => label.toLowerCase());
    return labels.every((label) => own.includes(label.toLowerCase()));
  });
}

export function declaredLabels(runner: Runner, target: Target): string[] {
  return LABELS[target](runner, (value) => (typeof value === "object" ? "" : value)).filter(Boolean);
}

function machineOf(
  runner: Runner,
  valueOf: (value: Value) => Evaluated,
  fleet: Fleet,
  { proven, atLeast }: CheckedGpus,
): Machine {
  const labels = LABELS[fleet.target](runner, valueOf);
  const fitting = labels.length > 0 ? runnersWith(labels, fleet) : [];
  const exact = fitting.filter((one) => declaredLabels(one, fleet.target).length === labels.length);
  const known = [runner, ...(exact.length > 0 ? exact : fitting)];
  const guessed = (): number => atLeast ?? (runner.kind === "hosted" ? 0 : gpusByName(labels));
  return {
    labels,
    ...(runner.onDemand && { onDemand: true }),
    selfHosted: known.some(isSelfHosted) || labels.some((label) => label.toLowerCase() === "self-hosted"),
    // A job's own count comes first, since a pod may take fewer GPUs than its queue's machines have.
    gpus: proven ?? runner.gpu?.count ?? (mostGpusOf(known) || guessed()),
  };
}

/** Where a queue also has pods without GPUs, a job that asks for none is one of those. */
function mostGpusOf(runners: readonly Runner[]): number {
  if (runners.some(({ pod, gpu }) => pod && !gpu)) return 0;
  return runners.reduce((most, { gpu }) => Math.max(most, gpu?.count ?? 0), 0);
}

/** Plain YAML does not say which runners have GPUs, but their names nearly always do. */
export function gpusByName(labels: readonly string[]): number {
  const names = labels
    .filter((label) => !/cpu|no-?gpu|=(false|0)$/i.test(label))
    .join(" ")
    .replace(/\$\{\{.*?\}\}/g, "");
  const count = GPU_COUNT.exec(names)?.slice(1).find(Boolean);
  if (count !== undefined) return Number(count);
  return GPU_WORD.test(names) ? 1 : 0;
}

/** What the lane's GPU check asks for, where its runner does not say. */
function provenGpus({ routes, steps }: Pick<Lane, "routes" | "steps">): number | undefined {
  if (routes[0]?.runner.gpu) return undefined;
  const count = callOf(gpuCommand, steps)?.args.find((arg) => arg.startsWith("--count="));
  return count === undefined ? undefined : Number(count.split("=")[1]);
}

/** An expression may give one label, a list, or a group with labels. */
function spread(value: Evaluated): string[] {
  if (!isPlainObject(value)) return toList<Evaluated>(value).map(show);
  const { group, labels } = value as { readonly group?: Json; readonly labels?: Json };
  return [...toList(group).map((name) => `group:${show(name)}`), ...toList(labels).map(show)];
}
