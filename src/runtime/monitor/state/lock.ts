import {
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { codeOf, ExpectedError, messageOf } from "../../../common/errors";
import { findProcess, isAlive, type ProcessId } from "../process/table";

interface Owner extends ProcessId {
  readonly version: 1;
  readonly host: string;
}

const HEARTBEAT_MS = 10_000;
/** Another host's monitor is gone once it has been silent for this long. */
const SILENT_MS = 90_000;

/** Where pids mean the same: one host and, on it, one container. */
export function pidSpace(): string {
  return `${hostname()} ${existsSync("/proc/self/ns/pid") ? readlinkSync("/proc/self/ns/pid") : ""}`.trim();
}

/**
 * Takes a run for this monitor, and returns the function that gives it up. Each owner creates the next numbered file,
 * so of two that find a dead monitor's lock only one wins, and at once: a lock library would wait for it to go stale.
 */
export function lockRun(folder: string): () => void {
  const numbers = readdirSync(folder)
    .flatMap((name) => /^lock\.(\d+)$/.exec(name)?.[1] ?? [])
    .map(Number);
  const pathOf = (number: number): string => join(folder, `lock.${number}`);
  const last = Math.max(0, ...numbers);
  const holder = last > 0 ? holderOf(pathOf(last)) : undefined;
  if (holder) throw refusal(holder, folder);
  const own = pathOf(last + 1);
  const owner: Owner = { version: 1, host: pidSpace(), pid: process.pid, started: findProcess(process.pid)!.started };
  try {
    writeFileSync(own, JSON.stringify(owner), { flag: "wx" });
  } catch (error) {
    if (codeOf(error) === "EEXIST") throw refusal("just started", folder);
    rmSync(own, { force: true });
    throw new ExpectedError(`Cannot lock the run: ${messageOf(error)}`);
  }
  for (const number of numbers) rmSync(pathOf(number), { force: true });
  const touch = (time: Date): void => {
    try {
      utimesSync(own, time, time);
    } catch {
      // A share that is away for a moment must not end the run.
    }
  };
  const heartbeat = setInterval(() => touch(new Date()), HEARTBEAT_MS).unref();
  return () => {
    clearInterval(heartbeat);
    touch(new Date(0));
  };
}

function holderOf(path: string): string | undefined {
  const touchedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
  const recent = Date.now() - touchedAt < SILENT_MS;
  try {
    const owner: Owner = JSON.parse(readFileSync(path, "utf8"));
    const alive = owner.host === pidSpace() ? touchedAt > 0 && isAlive(owner) : recent;
    return alive ? `pid ${owner.pid} on ${owner.host.split(" ")[0]}` : undefined;
  } catch {
    return recent ? "just started" : undefined;
  }
}

function refusal(holder: string, folder: string): ExpectedError {
  return new ExpectedError(
    `Another monitor (${holder}) already has this run, whose state is in ${folder}. Stop it first, or give a different run its own --checkpoints.`,
  );
}
