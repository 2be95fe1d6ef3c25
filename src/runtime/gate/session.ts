import { messageOf } from "../../common/errors";
import { systemClock } from "../host/clock";
import type { Host } from "../host/host";
import { dispatchMapPath, ownerOf } from "./identity";
import { markdownReport } from "./report/markdown";
import { boardOf, Publisher } from "./report/publisher";
import { openDisplay, textReport } from "./report/terminal";
import { gpuHours } from "./report/words";
import { conclude } from "./run/conduct";
import type { Gate } from "./run/gate";
import { unfreed } from "./run/release";
import { outcomeOf, type RunState, saveState } from "./run/state";
import { openScheduler } from "./schedulers/open";
import { askServices } from "./services";
import { type GateSpec, timingOf } from "./spec";
import { readRecord } from "./wrapper/record";

// GitHub follows SIGINT with SIGTERM after 7.5 s and then kills. Buildkite kills after about 9 s.
const CANCEL_BUDGET = 6500;

/** One command of `lanewright gate`. */
export interface Invocation {
  readonly spec: GateSpec;
  readonly host: Host;
  readonly flags: { readonly legs?: string; readonly reuse?: string; readonly base?: string; readonly format?: string };
}

/** The gate wired to the real world. */
export interface Session {
  readonly gate: Gate;
  readonly wrapper: string;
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
  const { default: wrapper } = await import("./wrapper/wrapper.sh", { with: { type: "text" } });
  const owner = ownerOf(spec, host);
  const mapPath = dispatchMapPath(host, owner);
  const display = openDisplay(host);
  const cancel = new AbortController();
  let publisher: Publisher | undefined;
  const gate: Gate = {
    spec,
    owner,
    timing: timingOf(spec),
    scheduler: await openScheduler(spec, host, wrapper),
    clock: systemClock,
    signal: cancel.signal,
    log: display.log,
    readRecord,
    ...askServices(host),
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
    wrapper,
    mapPath,
    publish,
    adopt(state) {
      const board = boardOf(spec, host);
      publisher = board && new Publisher(board, spec.name, state, host);
      const onSignal = (signal: string): void => {
        if (cancel.signal.aborted) return;
        cancel.abort();
        display.log(`${signal}: stopping every workload.`);
        const left = (): string[] => unfreed(state).map(({ name }) => name);
        setTimeout(() => {
          state.survivors ??= left();
          void publish();
        }, CANCEL_BUDGET - 1500).unref();
        setTimeout(() => {
          if (left().length > 0) display.log(`Out of time. Not yet confirmed stopped: ${left().join(", ")}`);
          process.exit(1);
        }, CANCEL_BUDGET).unref();
      };
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, onSignal);
      // A closed terminal or pipe must not end the run before its stops.
      for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
    },
    async finish(state) {
      const concluding = conclude(gate, state);
      // Confirming stops can outlast a cancelled job, so its statuses close first.
      if (cancel.signal.aborted) await Promise.all([concluding, publish()]);
      await concluding;
      display.close();
      state.reported = await publish();
      gate.save(state);
      await report(invocation, state);
      return outcomeOf(state) === "pass" ? 0 : 1;
    },
  };
}

async function report({ spec, host, flags }: Invocation, state: RunState): Promise<void> {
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
  print(host, flags.format === "json" ? JSON.stringify(json) : textReport(state));
  if (survivors.length > 0) await host.annotate("error", `These may still hold GPUs: ${survivors.join(", ")}`);
  if (host.platform === "terminal") return;
  await Promise.all([
    host.output("verdict", verdict),
    host.summary(markdownReport(spec.name, state, host, { logs: true }), { context: `gate-${spec.name}` }),
  ]).catch((error) => host.log(`Could not write the summary: ${messageOf(error)}`));
}

export function print(host: Host, text: string): void {
  process.stdout.write(`${host.redact(text)}\n`);
}
