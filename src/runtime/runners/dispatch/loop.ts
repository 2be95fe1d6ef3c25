import { ApiError } from "../../clients/api-error";
import { Dispatcher, type DispatcherOptions } from "./dispatcher";

export interface LoopOptions extends DispatcherOptions {
  /** Milliseconds between rounds. */
  readonly interval: number;
  /** Milliseconds after which no round starts. With 0 there is one round. */
  readonly duration: number;
}

/** Dispatches until the time is up or the signal aborts. It rides out outages, and ends on what waiting cannot mend. */
export async function dispatchFor(options: LoopOptions): Promise<void> {
  const { clock, log, signal, interval, duration } = options;
  const dispatcher = new Dispatcher(options);
  const end = clock.now() + duration;
  while (!signal?.aborted) {
    const isLast = clock.now() + interval > end;
    try {
      await dispatcher.round();
    } catch (error) {
      if (signal?.aborted) return;
      if (isLast || !mayPass(error)) throw error;
      log(`${error.message} The next round tries again.`);
    }
    if (isLast) return;
    await clock.sleep(interval, signal);
  }
}

function mayPass(error: unknown): error is ApiError {
  return error instanceof ApiError && (error.rateLimited || ![401, 403, 404].includes(error.status ?? 0));
}
