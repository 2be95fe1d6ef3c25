import { ExpectedError, messageOf } from "../../common/errors";
import { storeRun } from "./baseline/history";
import { steadyClock } from "./clock";
import { dispatchMapPath, ownerOf } from "./identity";
import type { Invocation } from "./invocation";
import { acceptOutputs } from "./passes/ignored";
import { digestsOfSecrets } from "./passes/secrets";
import { openPasses } from "./passes/store";
import { statusTargetOf } from "./report/commit-statuses";
import { finalReport } from "./report/final";
import { Publisher } from "./report/publisher";
import { openDisplay } from "./report/terminal";
import { digestOfVariables, makeLegFolders, requestsFor } from "./requests";
import { conclude } from "./run/lifecycle";
import type { Gate } from "./run/gate";
import { outcomeOf, type RunState, saveState } from "./run/state";
import { openScheduler } from "./schedulers/open";
import { askServices } from "./services";
import { cancelOnSignals } from "./signals";
import { timingOf } from "./spec";
import { hasDiedInTerminal } from "./terminal-run";
import { legsOf } from "./units";
import { readRecord } from "./wrapper/record";
import { wrapper } from "./wrapper/source";

/** The gate wired to the real world. */
export interface Session {
  readonly gate: Gate;
  readonly mapPath: string;
  /** From here on a signal cancels the run in good order, instead of ending the process. */
  adopt(state: RunState): void;
  /** Waits until GitHub shows the run as it stands. */
  publish(): Promise<boolean>;
  /** Ends the run and reports it. Resolves to the exit status. */
  finish(state: RunState): Promise<number>;
}

export async function openSession(invocation: Invocation): Promise<Session> {
  const { spec, host } = invocation;
  const owner = ownerOf(spec, host);
  const mapPath = dispatchMapPath(host, owner);
  const display = openDisplay(invocation);
  const cancel = new AbortController();
  let publisher: Publisher | undefined;
  const gate: Gate = {
    spec,
    owner,
    timing: timingOf(spec),
    scheduler: await openScheduler(spec.scheduler, host, wrapper),
    clock: steadyClock,
    signal: cancel.signal,
    log: display.log,
    readRecord,
    ...askServices(host),
    ...(host.platform === "terminal" && { hasEnded: async (stamp) => hasDiedInTerminal(mapPath, stamp) }),
    ...openPasses(invocation, display.log),
    async prepare(state, units) {
      if (digestOfVariables(spec, host) !== state.inputs?.variables) {
        throw new ExpectedError("the legs' image or variables have changed since the dispatch");
      }
      const requests = await requestsFor({ spec, host }, state, units);
      // A later step may hold other values than the dispatch did.
      state.inputs.secrets = { ...state.inputs.secrets, ...digestsOfSecrets(spec, host, legsOf(units)) };
      makeLegFolders(spec, state, units);
      return requests;
    },
    save(state) {
      try {
        saveState(mapPath, state);
      } catch (error) {
        // Stamps find the workloads without the map, so a full disk must not keep a run from stopping them.
        display.log(`Could not save the dispatch map: ${messageOf(error)}`);
      }
    },
    show(state, waiting) {
      display.show(state, waiting);
      publisher?.update();
    },
  };
  const publish = async (): Promise<boolean> => (await publisher?.finish()) ?? true;

  return {
    gate,
    mapPath,
    publish,
    adopt(state) {
      const target = statusTargetOf(spec, host);
      publisher = target && new Publisher(target, spec, state, host);
      cancelOnSignals(cancel, state, display.log, publish);
    },
    async finish(state) {
      const concluding = conclude(gate, state);
      // Confirming stops can outlast a cancelled job, so its statuses close first.
      if (cancel.signal.aborted) await Promise.all([concluding, publish()]);
      await concluding;
      display.close();
      try {
        if (state.records) storeRun(state.records, state);
      } catch (error) {
        display.log(`Could not store the run's verdicts and metrics: ${messageOf(error)}`);
      }
      // A cancelled run must exit at once, so what its legs wrote counts as a change.
      const ignored = cancel.signal.aborted ? undefined : state.inputs?.ignored;
      const warning = ignored && (await acceptOutputs(invocation, ignored));
      if (warning && outcomeOf(state) !== "pass") display.log(warning);
      state.reported = await publish();
      gate.save(state);
      await finalReport(invocation, state);
      return outcomeOf(state) === "pass" ? 0 : 1;
    },
  };
}
