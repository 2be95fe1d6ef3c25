import { resolve } from "node:path";
import { toMilliseconds } from "../../common/duration";
import type { MonitorSpec } from "./spec";

export type Settings = ReturnType<typeof settingsOf>;

/** A spec with its defaults applied, its paths absolute and its durations in milliseconds. */
export function settingsOf(spec: MonitorSpec, inCi: boolean) {
  const given = (duration?: string): number | undefined => (duration ? toMilliseconds(duration) : undefined);
  const path = (name?: string): string | undefined => name && resolve(name);
  // torchrun gives its workers 30 s.
  const graceMs = given(spec.grace) ?? 35_000;
  return {
    ...spec,
    checkpoints: path(spec.checkpoints),
    state: path(spec.state),
    events: path(spec.events),
    maxRestarts: spec.maxRestarts ?? 10,
    backoffMs: given(spec.backoff) ?? 1000,
    stallMs: given(spec.stall),
    startupMs: given(spec.startup),
    graceMs,
    // GitHub and Buildkite kill a cancelled job after about 10 s.
    cancelGraceMs: spec.grace && !inCi ? graceMs : Math.min(graceMs, 5000),
    timeLimitMs: given(spec.timeLimit),
    statusEveryMs: given(spec.statusEvery),
  };
}
