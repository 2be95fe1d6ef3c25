import { isDeepStrictEqual } from "node:util";
import { compact, nonEmpty, unique } from "../common/objects";
import type { Origin } from "../diagnostics/origin";
import type * as model from "../model/lane";
import { type Permissions, type PermissionScopes, widenPermissions } from "../model/permissions";
import { gpuOf, isSelfHosted, SELF_HOSTED_TIMEOUT_MINUTES } from "../model/runner";
import type { PipelineContext } from "./build-context";
import { cacheSteps, cacheVariables, withCacheMounts } from "./defaults/caches";
import { admittingMerges, guardAgainstForks } from "./defaults/forks";
import { gpuProof } from "./defaults/gpus";
import { guardSteps } from "./defaults/guard";
import { defaultTimeout } from "./defaults/timeout";
import { buildJob } from "./job";
import type { FlatLaneOptions } from "./lane";
import { laneSchema } from "./lane-options";
import { withMachineLanes } from "./on-demand/lanes";
import { checkOptions } from "./options/check";
import { minutesOf } from "./options/values";
import { lostRunnerAttemptsOf, withLaneRetry } from "./retry";
import type { Choice } from "./runners/runs-on";
import { expandSteps } from "./steps/expand";
import { linkSteps } from "./steps/link";
import type { LaneFacts } from "./steps/step";
import { withUnchecked } from "./unchecked";
import { podImage, podMistakes } from "./runners/pod";
import { lanePriority } from "../steps/priority/lane-priority";

export function buildLane(
  id: string,
  given: FlatLaneOptions,
  origin: Origin,
  outer: PipelineContext,
  fill = (lane: model.Lane): model.Lane => lane,
): model.Lane[] {
  const { lane, choice, pipeline } = buildAlone(id, given, origin, outer);
  const own = fill(lane);
  if (!choice?.machine) return [own];
  const admitsForks = given.forks !== undefined && given.forks !== "skip";
  const asksGithub = pipeline.targets.includes("github") && !choice.machine.startWaits;
  if (admitsForks && asksGithub && pipeline.triggers.some(({ event }) => event === "pull_request")) {
    const message = `Lane "${id}" lets a fork start a machine, but GitHub gives a fork no secrets, so the wait for that machine fails. Remove forks, or set startWaits.`;
    pipeline.report(origin, message, "warning");
  }
  const buildOne = (helper: string, options: FlatLaneOptions): model.Lane =>
    fill(buildAlone(helper, options, origin, pipeline).lane);
  return withMachineLanes(own, { ...choice.machine, admitsForks }, pipeline, buildOne);
}

function buildAlone(
  id: string,
  given: FlatLaneOptions,
  origin: Origin,
  outer: PipelineContext,
): { lane: model.Lane; choice: Choice | undefined; pipeline: PipelineContext } {
  const report = (message: string): void => outer.report(origin, message);
  const { options } = checkOptions(laneSchema, given, `Lane "${id}"`, report);
  const pipeline = options.only
    ? { ...outer, targets: outer.targets.filter((target) => target === options.only) }
    : outer;
  const choice = options.runsOn?.$choose(pipeline, id);
  const job = buildJob(id, options, origin, pipeline);
  const reportOfLane = (message: string): void => report(`Lane "${id}" ${message}`);
  const declared: model.Lane = compact({
    ...job,
    routes: choice?.routes ?? [],
    timeoutMinutes: minutesOf(options.timeout),
    continueOnError: options.continueOnError,
    lostRunnerAttempts: lostRunnerAttemptsOf(options.retry),
    container: (options.container as model.Container | undefined) ?? podImage(choice?.routes ?? [], reportOfLane),
    services: options.services as model.Lane["services"],
    env: options.env,
    buildkite: withUnchecked(options.buildkite, pipeline, report),
  });
  podMistakes(declared).forEach(reportOfLane);
  // Import writes forks: "allow" where there was no guard and never writes runner.gpu, so both stay lossless.
  const isAsImported = pipeline.imported && !gpuOf(declared.routes);
  const lane = isAsImported
    ? guardAgainstForks(declared, options.forks, pipeline)
    : withDefaults(declared, options, pipeline);
  const first = isAsImported
    ? []
    : [...guardSteps(lane), ...gpuProof(lane, options.gpuCheck), ...cacheSteps(lane, pipeline)];
  const { steps, permissions, needs } = expandSteps(
    [...first, ...withLaneRetry(options.steps ?? [], options.retry)],
    factsOf(lane, options, pipeline),
    pipeline,
  );
  const linked = linkSteps(
    steps,
    { outputs: options.outputs, github: withUnchecked(options.github, pipeline, report) },
    (message) => report(`Lane "${id}": ${message}`),
  );
  const whole = compact({
    ...lane,
    ...linked,
    timeoutMinutes: declared.timeoutMinutes ?? (lane.timeoutMinutes && defaultTimeout(linked.steps)),
    priority: options.priority && lanePriority(options.priority, lane, pipeline),
    needs: unique([...lane.needs, ...needs]),
    permissions: permissionsFor(lane, permissions, pipeline),
  });
  const built = admittingMerges(whole, declared.when, pipeline);
  return { lane: Object.freeze(choice?.finish?.(built) ?? built), choice, pipeline };
}

/** The lane's own permissions, or the pipeline's if they have to be widened for it. */
export function permissionsFor(
  lane: model.Lane,
  needed: readonly PermissionScopes[],
  pipeline: PipelineContext,
): Permissions | undefined {
  const held = lane.permissions ?? pipeline.permissions;
  // An imported workflow may leave the token to the repository's default, which naming one scope would take away.
  if (held === undefined || needed.length === 0) return lane.permissions;
  const widened = needed.reduce<Permissions>(widenPermissions, held);
  return isDeepStrictEqual(widened, held) ? lane.permissions : widened;
}

function withDefaults(
  declared: model.Lane,
  { forks }: Partial<FlatLaneOptions>,
  pipeline: PipelineContext,
): model.Lane {
  if (!declared.routes.some(({ runner }) => isSelfHosted(runner) || runner.gpu)) return declared;
  const lane = withCacheMounts(guardAgainstForks(declared, forks, pipeline), pipeline);
  return {
    ...lane,
    timeoutMinutes: lane.timeoutMinutes ?? SELF_HOSTED_TIMEOUT_MINUTES,
    env: nonEmpty({ ...cacheVariables(lane), ...lane.env }),
  };
}

function factsOf(lane: model.Lane, { github }: Partial<FlatLaneOptions>, pipeline: PipelineContext): LaneFacts {
  return {
    id: lane.id,
    routes: lane.routes,
    hasMatrix: lane.matrix !== undefined,
    hasContainer: lane.container !== undefined,
    timeoutMinutes: typeof lane.timeoutMinutes === "number" ? lane.timeoutMinutes : undefined,
    runDefaults: pipeline.imported ? {} : { ...pipeline.runDefaults, ...github?.defaults?.run },
    env: [...Object.keys(pipeline.env), ...Object.keys(lane.env ?? {})],
  };
}
