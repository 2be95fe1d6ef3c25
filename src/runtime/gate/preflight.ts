import { join } from "node:path";
import { wantedBaseline } from "./baseline/compare";
import { readPast } from "./baseline/history";
import type { Checkout } from "./checkout";
import { refuseForks } from "./identity";
import type { Invocation } from "./invocation";
import { doubtsOf } from "./passes/doubts";
import { definitionOf, type IgnoredFiles } from "./passes/inputs";
import { keepPasses } from "./passes/keep";
import { digestsOfSecrets } from "./passes/secrets";
import { checkStaged, stageFolder } from "./plan/stage";
import { digestOfVariables, requestsFor } from "./requests";
import type { RunState } from "./run/state";
import { firstUnits } from "./run/submissions";
import { failureOf, type WorkloadRequest } from "./schedulers/scheduler";
import type { Session } from "./session";
import { GATE_ENV } from "./spec";
import { openStorage, recordsFolder } from "./storage";

/** Checks all that can be checked before a GPU is claimed, and resolves to the workloads to create. */
export async function preflight(
  { spec, host }: Invocation,
  { gate }: Session,
  state: RunState,
  { source, origin, ignored, isRerun }: Checkout & { readonly ignored?: IgnoredFiles; readonly isRerun: boolean },
): Promise<WorkloadRequest[]> {
  const { plan, stamp } = state;
  refuseForks(host);
  const storage = openStorage(spec, host);
  const variables = digestOfVariables(spec, host);
  // With nothing staged, a resolve step's CI version still tells "Re-run all jobs" from "Re-run failed jobs".
  let build = host.env[GATE_ENV.plan] === undefined ? "none" : plan.ciVersion;
  if (spec.build && storage) build = await checkStaged(spec.build, stageFolder(storage, spec, plan), plan, host);
  const legs = Object.fromEntries(plan.legs.map((id) => [id, definitionOf(spec, id)]));
  state.inputs = { source, build, variables, ignored, legs, secrets: digestsOfSecrets(spec, host, plan.legs) };
  state.origin = origin;
  state.records = recordsFolder(spec, host);
  state.folder = storage && join(storage, spec.name, "runs", `${stamp.run}-${stamp.attempt}-${stamp.tag}`);
  if (plan.legs.some((id) => spec.legs[id]?.result)) {
    state.past = readPast(state.records, spec, state, origin);
    if (spec.baseline && !state.past.baseline) gate.log(`There is no baseline: no ${wantedBaseline(spec)} is stored.`);
  }
  if (isRerun) keepPasses(gate, state, doubtsOf(spec, host));
  const requests = await requestsFor({ spec, host }, state, firstUnits(spec, state));
  await gate.scheduler.check?.(requests).catch((error) => {
    // Dispatch rides out an outage.
    if (failureOf(error) === "refused" || failureOf(error) === "denied") throw error;
  });
  return requests;
}
