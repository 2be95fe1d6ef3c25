import { unfreed } from "./run/release";
import type { RunState } from "./run/state";

// GitHub follows SIGINT with SIGTERM after 7.5 s and then kills. Buildkite kills after about 9 s.
const CANCEL_BUDGET = 6500;

/** Makes a signal abort `cancel`. If the stops outlast the budget, it publishes what is left and ends the process. */
export function cancelOnSignals(
  cancel: AbortController,
  state: RunState,
  log: (message: string) => void,
  publish: () => Promise<unknown>,
): void {
  const onSignal = (signal: string): void => {
    if (cancel.signal.aborted) return;
    cancel.abort();
    log(`${signal}: stopping every workload.`);
    const left = (): string[] => unfreed(state).map(({ name }) => name);
    setTimeout(() => {
      state.survivors ??= left();
      void publish();
    }, CANCEL_BUDGET - 1500).unref();
    setTimeout(() => {
      if (left().length > 0) log(`Out of time. Not yet confirmed stopped: ${left().join(", ")}`);
      process.exit(1);
    }, CANCEL_BUDGET).unref();
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, onSignal);
  // A closed terminal or pipe must not end the run before its stops.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
}
