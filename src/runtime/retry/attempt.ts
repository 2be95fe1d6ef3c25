import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { ExpectedError, messageOf } from "../../common/errors";
import { systemClock } from "../host/clock";
import { spawnScript } from "../host/spawn";
import { LineSplitter, readable } from "../monitor/log/lines";
import { findProcess } from "../monitor/process/table";
import { ProcessTree } from "../monitor/process/tree";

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

const NOT_PLAIN = /[^\t -~]/;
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
  const look = (line: string): void => {
    if (matched) return;
    // Most lines are plain ASCII, and cleaning one costs more than searching it.
    const text = NOT_PLAIN.test(line) ? stripVTControlCharacters(readable(line)) : line;
    matched = patterns.find((pattern) => pattern.test(text));
  };

  async function end(): Promise<Ending> {
    const relays = [relay(stdout, process.stdout, look), relay(stderr, process.stderr, look)];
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

/** Copies a stream and shows each line to `look`. The function returned waits for the rest, once the command has ended. */
function relay(from: Readable | null, to: Writable, look: (line: string) => void): () => Promise<void> {
  if (!from) return async () => {};
  const lines = new LineSplitter(look);
  const closed = new AbortController();
  from.on("data", (chunk: Buffer) => lines.write(chunk)).on("close", () => closed.abort());
  from.pipe(to, { end: false });
  return async () => {
    // A process left in the background can hold the pipe open for ever, but a slow reader must lose nothing.
    do await systemClock.sleep(DRAIN_MS, closed.signal);
    while (!closed.signal.aborted && from.isPaused() && to.writableNeedDrain);
    from.destroy();
    lines.end();
  };
}
