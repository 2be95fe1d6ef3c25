import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { ExpectedError, messageOf } from "../../common/errors";
import { systemClock } from "../host/clock";
import { spawnScript } from "../host/spawn";
import { findProcess } from "../monitor/process/table";
import { ProcessTree } from "../monitor/process/tree";
import { OutputSearch } from "./search";

export interface Ending {
  readonly exitCode: number;
  /** The first pattern that a line of its output matched. */
  readonly matched: RegExp | undefined;
}

export interface Attempt {
  readonly ended: Promise<Ending>;
  signal(name: NodeJS.Signals): void;
  /** Ends what it left running. Resolves to the pids that would not end. */
  clearAway(): Promise<number[]>;
}

const DRAIN_MS = 1000;
const GRACE_MS = 5000;
const KILL_WAIT_MS = 30_000;

/** Starts the command in this process's group, so that the platform's cancel reaches it as it would without a retry. */
export function startAttempt(
  command: readonly string[],
  { cwd, number, patterns }: { cwd: string | undefined; number: number; patterns: readonly RegExp[] },
): Attempt {
  const mark = `LANEWRIGHT_RETRY_${randomBytes(8).toString("hex")}`;
  const output = patterns.length > 0 ? "pipe" : "inherit";
  const { child, stdout, stderr } = spawnScript(command, {
    cwd,
    env: { ...process.env, LANEWRIGHT_ATTEMPT: String(number), [mark]: "1" },
    stdio: ["inherit", output, output],
  });
  const tree = new ProcessTree(child.pid === undefined ? undefined : findProcess(child.pid), mark);
  let matched: RegExp | undefined;
  const search = (): OutputSearch => new OutputSearch(patterns, (pattern) => (matched ??= pattern));

  async function end(): Promise<Ending> {
    const relays = [relay(stdout, process.stdout, search()), relay(stderr, process.stderr, search())];
    const [code, signal] = (await once(child, "exit").catch((error: unknown) => {
      throw new ExpectedError(`Cannot start ${command[0]}: ${messageOf(error)}`);
    })) as [number | null, NodeJS.Signals];
    await Promise.all(relays.map((finish) => finish()));
    return { exitCode: code ?? 128 + constants.signals[signal], matched };
  }
  return {
    ended: end(),
    signal: (name) => void child.kill(name),
    clearAway: () => tree.stop(AbortSignal.timeout(GRACE_MS), KILL_WAIT_MS),
  };
}

/** Copies a stream and shows it to `search`. The function returned waits for the rest, once the command has ended. */
function relay(from: Readable | null, to: Writable, search: OutputSearch): () => Promise<void> {
  if (!from) return async () => {};
  const closed = new AbortController();
  from.on("data", (chunk: Buffer) => search.write(chunk)).on("close", () => closed.abort());
  from.pipe(to, { end: false });
  return async () => {
    // A process left in the background can hold the pipe open for ever, but a slow reader must lose nothing.
    do await systemClock.sleep(DRAIN_MS, closed.signal);
    while (!closed.signal.aborted && from.isPaused() && to.writableNeedDrain);
    from.destroy();
    search.end();
  };
}
