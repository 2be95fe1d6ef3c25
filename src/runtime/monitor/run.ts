import { join } from "node:path";
import { messageOf } from "../../common/errors";
import type { Host } from "../host/host";
import { type Choice, choose } from "./checkpoints/choose";
import { type Checkpoint, findCheckpoints } from "./checkpoints/find";
import type { Invocation } from "./flags";
import { Interrupts } from "./interrupts";
import { takingArguments } from "./process/handover";
import { outliveReaders } from "./process/output";
import { Reporter } from "./report/reporter";
import type { Settings } from "./settings";
import { fingerprint, stateFolder } from "./state/folder";
import { lockRun } from "./state/lock";
import { carryOver, loadState, saveState, type State } from "./state/state";
import { GpuWatch } from "./watch/gpus";

/** One training run while this monitor holds it: what all its attempts share. */
export class Run {
  /** Empty when the monitor only attaches. */
  readonly command: readonly string[];
  readonly state: State;
  /** What the monitor before this one was running when it was killed. */
  readonly abandoned: State["running"];
  readonly reporter: Reporter;
  readonly gpus: GpuWatch;
  readonly interrupts: Interrupts;
  private readonly folder: string;
  private readonly unlock: () => void;

  constructor(
    readonly invocation: Invocation,
    readonly settings: Settings,
    host: Host,
  ) {
    const { command, attach, reset } = invocation;
    this.command = settings.resumeArg && command.length > 0 ? takingArguments(command) : command;
    const words = [...command, ...(settings.lane?.commandVariables ?? []).map((name) => host.env[name] ?? "")];
    this.folder = stateFolder(settings, fingerprint([process.cwd(), ...(attach ? [`${attach.pid}`] : words)]));
    this.unlock = lockRun(this.folder);
    const stored = loadState(this.folder);
    this.abandoned = stored?.running;
    const hasCheckpoints = settings.checkpoints === undefined ? undefined : this.checkpoints().length > 0;
    this.state = carryOver(stored, fingerprint(words), hasCheckpoints, reset);
    this.reporter = new Reporter(
      host,
      settings.events ?? join(this.folder, "events.jsonl"),
      settings.checkpoints ?? process.cwd(),
    );
    const vendors =
      settings.gpu === undefined ? (["nvidia", "amd"] as const) : settings.gpu === "off" ? [] : [settings.gpu];
    this.gpus = new GpuWatch(vendors, (text) => this.reporter.warn(text));
    this.interrupts = new Interrupts(settings.cancelGraceMs, settings.timeLimitMs);
    outliveReaders();
  }

  /** Newest first. */
  checkpoints(): Checkpoint[] {
    return this.settings.checkpoints === undefined ? [] : findCheckpoints(this.settings.checkpoints);
  }

  choose(): Choice {
    const checkpoints = this.checkpoints();
    this.state.hadCheckpoints ||= checkpoints.length > 0;
    return choose(checkpoints, this.state.rejected, this.settings.checkpointMarker);
  }

  /** When any checkpoint was last written to. Logs beside them do not count, since a retry loop writes those too. */
  savedAt(): number {
    try {
      return this.checkpoints().reduce((newest, { savedAt }) => Math.max(newest, savedAt), 0);
    } catch {
      return 0;
    }
  }

  /** A full disk must not keep the monitor from stopping the training and saying so. */
  save(): void {
    try {
      saveState(this.folder, this.state);
    } catch (error) {
      this.reporter.warn(`Cannot save the monitor's state: ${messageOf(error).split(",")[0]}`);
    }
  }

  close(): void {
    this.gpus.close();
    this.interrupts.close();
    this.unlock();
  }
}
