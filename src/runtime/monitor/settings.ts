import { resolve } from "node:path";
import { toMilliseconds } from "../../common/duration";
import { InputError } from "../../common/errors";
import type { Host } from "../host/host";
import { LANE_STARTED_VARIABLE, type MonitorSpec } from "./spec";

export type Settings = ReturnType<typeof settingsOf>;

/** A spec with its defaults applied, its paths absolute and its durations in milliseconds. */
export function settingsOf(spec: MonitorSpec, { env, platform }: Pick<Host, "env" | "platform">) {
  const inCi = platform !== "terminal";
  const checkpoints = spec.checkpoints ?? (spec.lane && env.LANEWRIGHT_CHECKPOINT_DIR);
  if (checkpoints === "")
    throw new InputError(
      "The checkpoint folder is empty text in this run. Check the expression that monitor() was given.",
    );
  const sinceLaneBeganMs = Date.now() - Number(env[LANE_STARTED_VARIABLE]) * 1000 || 0;
  const given = (duration?: string): number | undefined => (duration ? toMilliseconds(duration) : undefined);
  const path = (name?: string): string | undefined => name && resolve(name);
  // torchrun gives its workers 30 s.
  const graceMs = given(spec.grace) ?? 35_000;
  return {
    ...spec,
    checkpoints: path(checkpoints),
    /** The next job finds this folder cleaned. */
    workspace: inCi ? env.GITHUB_WORKSPACE : undefined,
    state: path(spec.state),
    events: path(spec.events),
    maxRestarts: spec.maxRestarts ?? 10,
    backoffMs: given(spec.backoff) ?? 1000,
    stallMs: given(spec.stall),
    startupMs: given(spec.startup),
    graceMs,
    // GitHub and Buildkite kill a cancelled job after about 10 s.
    cancelGraceMs: spec.grace && !inCi ? graceMs : Math.min(graceMs, 5000),
    timeLimitMs: Math.min(
      given(spec.timeLimit) ?? Infinity,
      (given(spec.lane?.stopAfter) ?? Infinity) - sinceLaneBeganMs,
    ),
    statusEveryMs: given(spec.statusEvery),
    // act and Buildkite give a job a terminal, whose escape codes end up in its log.
    showsTitle: !inCi && process.stderr.isTTY,
  };
}
