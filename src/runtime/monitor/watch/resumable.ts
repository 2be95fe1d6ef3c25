import { systemClock } from "../../host/clock";
import { choose, whyNone } from "../checkpoints/choose";
import type { Run } from "../run";

/** A checkpoint that has not been written to for this long is as whole as it will get. */
const SETTLED_MS = 60_000;

/** Warns while the run is healthy, and not only once it has crashed, if it saves nothing that it could resume from. */
export async function warnUnlessResumable(run: Run, signal: AbortSignal): Promise<void> {
  const { settings, reporter } = run;
  for (let wait = 1000; settings.checkpoints; wait = Math.min(SETTLED_MS, wait * 2)) {
    await systemClock.sleep(wait, signal);
    if (signal.aborted) return;
    const checkpoints = run.checkpoints();
    if (!checkpoints.some(({ savedAt }) => Date.now() - savedAt > SETTLED_MS)) continue;
    const why = whyNone(choose(checkpoints, {}, settings.checkpointMarker), settings);
    if (why) reporter.warn(`This run could not be resumed after a crash. ${why}`);
    return;
  }
}
