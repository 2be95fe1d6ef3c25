import { messageOf } from "../../../common/errors";
import { answer, type Invocation } from "../invocation";
import { outcomeOf, type RunState } from "../run/state";
import { markdownReport } from "./markdown";
import { textReport } from "./terminal";
import { gpuHours } from "./words";

/** Prints the ended run, and gives the job its output and summary. */
export async function finalReport(invocation: Invocation, state: RunState): Promise<void> {
  const { spec, host } = invocation;
  const verdict = outcomeOf(state);
  const { plan, verdicts, survivors = [], folder } = state;
  const json = {
    verdict,
    scope: plan.scope,
    ciVersion: plan.ciVersion,
    gpuHours: gpuHours(state),
    legs: verdicts,
    survivors,
    folder,
  };
  answer(invocation, json, textReport(state));
  if (survivors.length > 0) await host.annotate("error", `These may still hold GPUs: ${survivors.join(", ")}`);
  if (host.platform === "terminal") return;
  await Promise.all([
    host.output("verdict", verdict),
    host.summary(markdownReport(spec.name, state, host, { logs: true }), { context: `gate-${spec.name}` }),
  ]).catch((error) => host.log(`Could not write the summary: ${messageOf(error)}`));
}
