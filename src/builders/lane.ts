import { InputError } from "../common/errors";
import { Origin } from "../common/origin";
import { didYouMean } from "../common/suggest";
import type { PipelineNode } from "../model/nodes";
import type { PipelineContext, Upload } from "./build-context";
import { buildLane } from "./build-lane";
import { type Job, jobHandle, resolveOptions } from "./job";
import type { LaneOptions, Resolved } from "./lane-options";
import type { MatrixOption } from "./matrix";
import { has } from "./options/values";
import type { Step, Steps } from "./steps/step";

/** A job on one runner. A lane is a frozen value; its methods return changed copies under the same id. */
export interface Lane<Outputs extends string = never> extends Job<Outputs> {
  /** A copy with these options in place of its own. */
  with(options: Partial<LaneOptions>): Lane<Outputs>;
  /** A copy with steps added before the one that was given this name or id. */
  insertBefore(step: string, ...steps: Steps): Lane<Outputs>;
  /** A copy with steps added after the one that was given this name or id. */
  insertAfter(step: string, ...steps: Steps): Lane<Outputs>;
}

/** Declares a lane: a GitHub job, or a Buildkite command step. */
export function lane<const Matrix extends MatrixOption | undefined = undefined, Outputs extends string = never>(
  id: string,
  options: LaneOptions<Matrix, Outputs>,
): Lane<Outputs> {
  return new LaneValue(id, resolve(options as unknown as LaneOptions), new Origin());
}

export type FlatLaneOptions = Omit<Resolved<LaneOptions<unknown, string>>, "steps"> & {
  readonly steps: readonly Step[];
};

class LaneValue<Outputs extends string> implements Lane<Outputs> {
  readonly #options: FlatLaneOptions;
  readonly #origin: Origin;

  constructor(
    readonly id: string,
    options: FlatLaneOptions,
    origin: Origin,
  ) {
    this.#options = options;
    this.#origin = origin;
    Object.freeze(this);
  }

  get outputs(): Lane<Outputs>["outputs"] {
    return jobHandle<Outputs>(this.id).outputs;
  }

  get result(): Lane["result"] {
    return jobHandle(this.id).result;
  }

  with(changes: Partial<LaneOptions>): Lane<Outputs> {
    return new LaneValue(this.id, { ...this.#options, ...resolve(changes) }, new Origin());
  }

  insertBefore(name: string, ...steps: Steps): Lane<Outputs> {
    return this.#insert(name, 0, steps);
  }

  insertAfter(name: string, ...steps: Steps): Lane<Outputs> {
    return this.#insert(name, 1, steps);
  }

  $build(pipeline: PipelineContext): PipelineNode {
    return buildLane(this.id, this.#options, this.#origin, pipeline);
  }

  $uploads(): Upload[] {
    const options = this.#options;
    return uploadsOf(options).map((artifact) => ({
      artifact,
      id: this.id,
      hasMatrix: options.matrix !== undefined,
      hasShards: options.buildkite?.parallelism !== undefined,
    }));
  }

  #insert(name: string, offset: number, steps: Steps): Lane<Outputs> {
    const own = this.#options.steps;
    const place = placeOf(name, own, this.id) + offset;
    return this.with({ steps: [own.slice(0, place), steps, own.slice(place)] });
  }
}

function resolve(given: Partial<LaneOptions>): FlatLaneOptions {
  const options = resolveOptions(given);
  const steps: unknown = options?.steps;
  return (
    Array.isArray(steps) ? { ...options, steps: steps.flat(Infinity).filter((step) => step !== false) } : options
  ) as FlatLaneOptions;
}

function uploadsOf(options: FlatLaneOptions): string[] {
  return Array.isArray(options?.steps)
    ? options.steps.flatMap((step: Step) => (has(step, "$step") && step.$step.uploads) || [])
    : [];
}

function placeOf(wanted: string, steps: readonly Step[], laneId: string): number {
  const names = steps.map(({ $step: { options } }) =>
    [options.name, options.id].filter((name) => typeof name === "string"),
  );
  const place = names.findIndex((own) => own.includes(wanted));
  if (place < 0)
    throw new InputError(`Lane "${laneId}" has no step named "${wanted}".${didYouMean(wanted, names.flat())}`);
  return place;
}
