import * as z from "zod";
import type { FromMatrix, Given, Scalar } from "../expr/typed";
import type { Concurrency } from "../model/pipeline";
import { optionsOf } from "./options/check";
import * as is from "./options/values";

/** A concurrency group in GitHub's own terms. `supersede()` and `queue()` make the usual ones. */
export interface ConcurrencyOptions<From extends FromMatrix = FromMatrix> {
  /** Set by `supersede()` and `queue()`. */
  readonly intent?: Concurrency["intent"];
  /** Runs or jobs with the same group never overlap. */
  readonly group: Scalar<From>;
  /** Whether a newer one cancels the one in progress. */
  readonly cancelInProgress?: Given<boolean, From>;
  /** "max" keeps up to 100 waiting; by default a newer one displaces the one that waits. */
  readonly queue?: "single" | "max";
}

/**
 * A newer commit cancels the older run of its pull request or branch, and closing a pull request cancels its run.
 * Merge-queue, scheduled and manual runs always finish.
 */
export function supersede(): ConcurrencyOptions<never> {
  return Object.freeze({ intent: "supersede", group: "" });
}

/** One at a time, in order, and none cancelled: for a scarce resource. The name is shared by all pipelines that use it. */
export function queue<From extends FromMatrix = never>(
  resource: Given<string, From>,
): ConcurrencyOptions<NoInfer<From>> {
  return Object.freeze({ intent: "queue", group: resource, queue: "max" });
}

export const concurrencySchema = optionsOf<ConcurrencyOptions>(
  {
    intent: z.enum(["supersede", "queue"]),
    group: is.scalar,
    cancelInProgress: is.flag,
    queue: z.enum(["single", "max"]),
  },
  "group",
);
