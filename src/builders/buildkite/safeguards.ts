import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { compact } from "../../common/objects";
import { type BuildkiteStep, dependsOnOf } from "../../model/nodes";
import { isSelfHosted, type Runner, SELF_HOSTED_TIMEOUT_MINUTES } from "../../model/runner";
import { tagsOf } from "../../model/step-work";
import type { PipelineContext } from "../build-context";
import { guardAgainstForks } from "../defaults/forks";
import { forksSchema, gpuCheckSchema, type ForkPolicy } from "../lane-options";
import type { ValuesOf } from "../options/check";
import * as is from "../options/values";

/** The options that a command step shares with a lane. */
export const laneLike = {
  /** In place of `agents`. On a runner of your own, the step is kept from forks, gets a timeout of one hour, and proves its GPUs. */
  runsOn: is.runner,
  /** What a fork's pull request gets, as on a lane. Once this or the pipeline's is set, a step with no `runsOn` is guarded too. */
  forks: forksSchema,
  /** How a step on GPUs proves them before its command, as on a lane. `false` leaves the check out. */
  gpuCheck: gpuCheckSchema,
  /** It runs for a pull request only if a changed file matches, by GitHub's pattern rules. */
  paths: is.names,
  /** It runs only in a nightly build, or when a person unblocks it. The pipeline needs `selection`. */
  optional: z.boolean(),
};

const OWN: Runner = { kind: "self-hosted", labels: [] };

/** A command step on its runner, with the safeguards that need no change to its command. */
export function withSafeguards(
  declared: BuildkiteStep,
  { runsOn, forks, gpuCheck, paths, optional }: ValuesOf<typeof laneLike>,
  pipeline: PipelineContext,
): BuildkiteStep {
  const report = (message: string): void => pipeline.report(declared.origin, message);
  const [given] = Object.entries({ paths, forks, gpuCheck }).find(([, value]) => value) ?? [];
  if (pipeline.imported && given)
    report(`An imported step stays as it is, so it takes no ${given}. Run "npx lanewright safeguard".`);
  const runner = runsOn?.$choose(pipeline, declared.id ?? "").routes[0]?.runner;
  const isInherited = isDeepStrictEqual(runner?.agents, tagsOf(pipeline.agents));
  const agents = declared.attributes.agents ?? (isInherited ? undefined : runner?.agents);
  const step: BuildkiteStep = compact({
    ...declared,
    runner,
    paths,
    optional,
    attributes: compact({ ...declared.attributes, agents }),
  });
  const isOwn = runner !== undefined && isSelfHosted(runner);
  // Its agents may come from a variable, a matrix or Buildkite's settings, and may well be the user's own.
  const mayBeOwn = (runner?.kind ?? "unknown") === "unknown" && (forks ?? pipeline.forks) !== undefined;
  if (pipeline.imported) return step;
  if (!isOwn && !mayBeOwn) return guardedIfFollowingUnseen(step, forks, pipeline);

  const timeout = step.attributes.timeout_in_minutes ?? (isOwn ? SELF_HOSTED_TIMEOUT_MINUTES : undefined);
  return compact({
    ...withForkGuard(step, forks, pipeline),
    gpuCheck: gpuCheck === false ? undefined : (gpuCheck ?? {}),
    attributes: compact({ ...step.attributes, timeout_in_minutes: timeout }),
  });
}

/** A step that synth cannot see may be kept from a fork, and would then count as passed and let this one run. */
export function guardedIfFollowingUnseen(
  step: BuildkiteStep,
  forks: ForkPolicy | undefined,
  pipeline: PipelineContext,
): BuildkiteStep {
  const followsUnseen = dependsOnOf(step).some((key) => typeof key !== "string" || pipeline.externalKeys.includes(key));
  const isGuarded = followsUnseen && !pipeline.imported && pipeline.forks !== undefined;
  return isGuarded ? withForkGuard(step, forks, pipeline) : step;
}

function withForkGuard(step: BuildkiteStep, forks: ForkPolicy | undefined, pipeline: PipelineContext): BuildkiteStep {
  const { when, heldBack } = guardAgainstForks({ when: step.when, routes: [{ runner: OWN }] }, forks, pipeline);
  if (when !== step.when && step.attributes.if !== undefined)
    pipeline.report(
      step.origin,
      'The fork guard cannot be added to a condition that is text. Write it as when, or give the step forks: "allow".',
    );
  return compact({ ...step, when, heldBack });
}
