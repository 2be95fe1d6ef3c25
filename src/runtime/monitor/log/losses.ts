import type { Counter } from "./counter";
import type { Report } from "./reader";

/** Fewer bad reports in a row are often one bad batch, which the loss scaler skips. */
const DIVERGED_AFTER = 3;

/** Judges each report of a loss. */
export class Losses {
  /** The last finite loss. */
  last?: number;
  /** The last report that was sound through and through, and when it was read. */
  lastGood?: { readonly step?: number; readonly at: number };
  /** Bad reports in a row, up to now. */
  streak = 0;
  /** What the first of them showed. */
  evidence = "";
  private badStep?: number;

  get diverged(): boolean {
    return this.streak >= DIVERGED_AFTER;
  }

  /** The counter places a report that has no step of its own. A bar repeats its last loss until it gets a new one. */
  add({ step: ownStep, loss, gradNorm }: Report, { step, fromLines }: Counter, now: number, fromBar: boolean): void {
    const badNorm = Number.isNaN(gradNorm);
    if (isBad(loss, gradNorm)) {
      if (this.streak === 0) {
        const shown = Number.isNaN(loss)
          ? "is not finite"
          : `is ${loss ?? "missing"} and the gradient norm is not finite`;
        this.evidence = `The loss ${shown}${step === undefined ? "" : ` from step ${step}`}`;
      }
      // Several ranks, or several drawings of a bar, may report one step. A counter that stands still cannot tell.
      const keepsUp = fromLines || (this.lastGood !== undefined && step !== this.lastGood.step);
      const badStep = ownStep ?? (keepsUp ? step : undefined);
      if (this.streak === 0 || badStep === undefined || badStep !== this.badStep) this.streak++;
      this.badStep = badStep;
    } else if (loss !== undefined) {
      this.streak = 0;
      // Under fp16 a healthy run has such norms, but so has the report in which a run goes bad.
      if (!badNorm && !(fromBar && loss === this.last)) this.lastGood = { step, at: now };
    }
    if (Number.isFinite(loss)) this.last = loss;
  }
}

/** Trainer replaces a NaN loss by a mean that falls to zero, and Megatron leaves it out. */
export function isBad(loss: number | undefined, gradNorm: number | undefined): boolean {
  return Number.isNaN(loss) || (Number.isNaN(gradNorm) && !loss);
}
