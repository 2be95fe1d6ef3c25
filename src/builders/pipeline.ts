import { InputError } from "../common/errors";
import { Origin } from "../diagnostics/origin";
import { supervisor } from "../diagnostics/supervisor";
import { didYouMean } from "../common/suggest";
import { lanesOf } from "../model/nodes";
import type * as model from "../model/pipeline";
import type { Buildable } from "./build-context";
import { buildPipeline, emptyPipeline } from "./build-pipeline";
import { flattenLanes, type Group, type Lanes } from "./buildkite/nodes";
import type { Signature } from "./call";
import type { CommandSettings } from "./commands";
import type { Lane } from "./lane";
import type { PipelineOptions } from "./pipeline-options";
import type { Trigger } from "./triggers";

/** A workflow on GitHub and a pipeline file on Buildkite. It is a frozen value; its methods return changed copies. */
export interface Pipeline<Callable extends Signature = Signature> {
  /** Names its files. */
  readonly name: string;
  /** What synth reads: plain data, with every default applied. It is built each time that it is read. */
  readonly model: model.Pipeline;
  /** A copy with these options in place of its own. */
  with(options: Partial<PipelineOptions>): Pipeline<Callable>;
  /** A copy with one lane changed, or with several lanes in its place. */
  withLane(id: string, change: (lane: Lane) => Buildable | Lanes): Pipeline<Callable>;
  /** @internal A copy with one more lane, at the end. */
  $withAdded(lane: Buildable): Pipeline<Callable>;
  /** @internal A copy that obeys a comment bot. In a config it takes this one's place. */
  $commandedBy(settings: CommandSettings): Pipeline<Callable>;
  /** @internal The pipeline that this is such a copy of. */
  readonly $replaces?: Pipeline;
  /** For the type checker only. */
  readonly $signature?: Callable;
}

type SignatureOf<On> = On extends { readonly $signature?: infer Found extends Signature; returning: unknown }
  ? Found
  : never;

/**
 * Declares a pipeline. Mistakes in it are not thrown: synth reports them all together.
 * @example
 * const test = lane("test", { runsOn: runner.hosted("ubuntu-24.04"), steps: [checkout(), sh`make test`] });
 * export default pipeline("ci", { on: [pullRequest()], lanes: [test], targets: ["github", "buildkite"] });
 */
export function pipeline<const On extends readonly Trigger[] = []>(
  name: string,
  // As a tuple, since the type of a list would forget a reusable() that stands among other triggers.
  options: PipelineOptions & { readonly on?: On },
): Pipeline<SignatureOf<On[number]>> {
  return pipelineOf(name, options ?? {}, Origin.withCallers(), []);
}

/** `mistakes` are those in a ready pipeline's own options, and `given` is undefined if they were unusable. */
export function pipelineOf<Callable extends Signature>(
  name: string,
  given: PipelineOptions | undefined,
  origin: Origin,
  mistakes: readonly string[],
  commanded?: { readonly settings: CommandSettings; readonly original: Pipeline },
): Pipeline<Callable> {
  const options = { ...given, lanes: given ? flattenLanes(given.lanes) : [] };
  const changed = (changes: Partial<PipelineOptions>): Pipeline<Callable> =>
    given ? pipelineOf(name, { ...options, ...changes }, Origin.withCallers(), mistakes, commanded) : self;

  const self: Pipeline<Callable> = {
    name,
    get model() {
      if (!given) return emptyPipeline(name, origin, mistakes);
      const build = (): model.Pipeline => buildPipeline(name, options, origin, mistakes, commanded?.settings);
      return supervisor ? supervisor.buildModel(build) : build();
    },
    $commandedBy: (settings) => pipelineOf(name, given, origin, mistakes, { settings, original: self }),
    $replaces: commanded?.original,
    with: changed,
    $withAdded: (lane) => changed({ lanes: [...options.lanes, lane] }),
    withLane(id, change) {
      let found = false;
      const replace = (nodes: readonly Buildable[]): Buildable[] =>
        nodes.flatMap((node) => {
          if (isGroup(node)) return node.$regroup(replace);
          if (node.id !== id || !isLane(node)) return node;
          found = true;
          return flattenLanes([change(node)]);
        });
      const lanes = replace(options.lanes);
      if (found || !given) return changed({ lanes });
      const ids = lanesOf(self.model.nodes).flatMap((lane) => (lane.id === id ? [] : [lane.id]));
      throw new InputError(`Pipeline "${name}" has no lane "${id}" with steps of its own.${didYouMean(id, ids)}`);
    },
  };
  return Object.freeze(self);
}

const isGroup = (node: Buildable): node is Group => "$regroup" in node;
const isLane = (node: Buildable): node is Lane => "insertAfter" in node;
