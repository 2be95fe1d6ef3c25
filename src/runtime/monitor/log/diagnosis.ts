import type { LoggedCause } from "./faults";
import type { RunLog } from "./run-log";

export interface Diagnosis {
  readonly state: "running" | "completed" | "crashed" | "diverged";
  readonly step: number | null;
  readonly totalSteps: number | null;
  /** The last finite training loss. */
  readonly loss: number | null;
  readonly cause: LoggedCause | null;
}

export function diagnose({ counter, losses, faults, ending }: RunLog): Diagnosis {
  const cause = faults.current?.cause;
  const completed = ending === "completed";
  // One bad report decides when no later one can clear it.
  const diverged = losses.diverged || cause === "diverged" || (completed && losses.streak > 0);
  const state = diverged ? "diverged" : cause ? "crashed" : completed ? "completed" : "running";
  return {
    state,
    step: counter.step ?? null,
    totalSteps: counter.total ?? null,
    loss: losses.last ?? null,
    cause: state === "crashed" ? cause! : null,
  };
}
