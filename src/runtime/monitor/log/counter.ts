import type { Bar } from "./bar";
import type { Report } from "./reader";

/** Picks the training counter out of all the counters in a log. */
export class Counter {
  step?: number;
  total?: number;
  epoch?: number;
  /** Until a loss or a known format vouches for it, the counter may be of something else, such as preparing data. */
  confirmed = false;
  /** The steps start again in each epoch, so they cannot be compared with a checkpoint's. */
  cyclic = false;
  /** Lines carry their own steps, and an unlabelled bar is then something else's. */
  fromLines = false;
  /** Its steps stand on lines of their own, apart from the losses. */
  guessed = false;
  private lastBar?: Bar;

  get position(): number | undefined {
    return positionOf(this);
  }

  get atEnd(): boolean {
    return this.confirmed && !this.cyclic && this.step !== undefined && this.step >= (this.total ?? Infinity);
  }

  /** Whether this is the training bar. After a failure or a finish, any bar at zero may open the next attempt. */
  owns(bar: Bar, betweenAttempts: boolean): boolean {
    if (bar.role === "aside") return false;
    if (bar.role === "training") return bar.loss !== undefined || !this.fromLines;
    this.lastBar = bar;
    if (this.total === undefined ? !this.confirmed : bar.total === this.total) return true;
    return betweenAttempts ? bar.step === 0 : !this.confirmed;
  }

  /** The bar that a loss without a step belongs to: Trainer redraws its training bar around each one. */
  barForLoss(): Bar | undefined {
    const bar = this.lastBar;
    this.lastBar = undefined;
    return this.fromLines || (this.confirmed && bar?.step === bar?.total && bar?.total !== this.total)
      ? undefined
      : bar;
  }

  /** Whether the counter moved. */
  set({ step, total, epoch, loss }: Report, source: "bar" | "line" | "guess"): boolean {
    const moved = step !== this.step || epoch !== this.epoch;
    if (source === "line" || loss !== undefined) this.confirmed = true;
    if (source === "line" && loss !== undefined) this.fromLines = true;
    if (epoch !== undefined) this.cyclic = true;
    this.guessed = source === "guess";
    this.step = step;
    this.total = total ?? this.total;
    this.epoch = epoch;
    return moved;
  }
}

/** Grows as the run goes on, across epochs too. */
export function positionOf({ step, epoch = 0 }: Report): number | undefined {
  return step === undefined ? undefined : epoch * 1e9 + step;
}
