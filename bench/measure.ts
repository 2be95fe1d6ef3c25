import { spawnSync, type SpawnSyncOptions } from "node:child_process";
import { cliPath } from "../test/support/files";

/** `npm run bench -- NAME --quick` leaves out a benchmark's slowest parts. */
export const isQuick = process.argv.includes("--quick");

/** The command that starts the built command line. */
export const lanewright = (...args: string[]): string[] => [process.execPath, cliPath, ...args];

export const upTo = <Item>(length: number, item: (place: number) => Item): Item[] =>
  Array.from({ length }, (_, place) => item(place));

// The first adds 45 ms to every start of Node.js; the second slows Python's output up to tenfold.
const { NODE_EXTRA_CA_CERTS: _certs, PYTHONUNBUFFERED: _unbuffered, ...fairEnv } = process.env;
export { fairEnv };

interface Timing extends SpawnSyncOptions {
  readonly runs?: number;
  /** Untimed work before each run, such as editing a file. */
  readonly before?: (run: number) => void;
  readonly exitCodes?: readonly number[];
}

/** Median wall seconds of a whole process. An unexpected exit status ends the benchmark. */
export function timeProcess(
  command: readonly string[],
  { runs = 3, before, exitCodes = [0], ...options }: Timing = {},
): number {
  const seconds = Array.from({ length: runs }, (_, run) => {
    before?.(run);
    const started = performance.now();
    const result = spawnSync(command[0]!, command.slice(1), { env: fairEnv, maxBuffer: 2 ** 30, ...options });
    if (!exitCodes.includes(result.status ?? -1)) {
      throw new Error(
        `${command.join(" ")} exited ${result.status}: ${result.error ?? ""}${result.stdout}${result.stderr}`,
      );
    }
    return (performance.now() - started) / 1000;
  });
  return median(seconds);
}

/** The median of each timer. They take turns, so that a busy moment on the machine falls on all of them. */
export function inTurns<const Timers extends readonly (() => number)[]>(
  rounds: number,
  timers: Timers,
): { [Place in keyof Timers]: number } {
  const times = Array.from({ length: rounds }, () => timers.map((timer) => timer()));
  return timers.map((_, place) => median(times.map((round) => round[place]!))) as { [Place in keyof Timers]: number };
}

/** User and system seconds of one run and its children, which other work on the machine changes far less than wall time. */
export function cpuSeconds(command: readonly string[], options: SpawnSyncOptions = {}): number {
  const { figures, status, stderr } = underGnuTime("%U %S", command, options);
  if (status !== 0) throw new Error(`${command.join(" ")} failed: ${stderr}`);
  return figures.reduce((sum, seconds) => sum + seconds, 0);
}

/** Peak resident megabytes of one run, as GNU time (Debian's `time`) reports it. */
export function peakMegabytes(command: readonly string[], options: SpawnSyncOptions = {}): number {
  const [kilobytes = NaN] = underGnuTime("%M", command, options).figures;
  return kilobytes / 1024;
}

function underGnuTime(format: string, command: readonly string[], options: SpawnSyncOptions) {
  const result = spawnSync("/usr/bin/time", ["-f", format, ...command], {
    env: fairEnv,
    maxBuffer: 2 ** 30,
    ...options,
  });
  if (result.error) throw new Error("This needs GNU time at /usr/bin/time.", { cause: result.error });
  const stderr = String(result.stderr).trim();
  return {
    status: result.status,
    stderr,
    figures: stderr
      .slice(stderr.lastIndexOf("\n") + 1)
      .split(" ")
      .map(Number),
  };
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]!;
}

/** Prints rows as a Markdown table, ready for the docs. */
export function printTable(rows: readonly Readonly<Record<string, string | number>>[]): void {
  const columns = Object.keys(rows[0] ?? {});
  const cell = (value?: string | number): string =>
    typeof value === "number" && !Number.isInteger(value) ? value.toFixed(2) : String(value);
  const lines = [columns, columns.map(() => "---"), ...rows.map((row) => columns.map((column) => cell(row[column])))];
  console.log(lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n") + "\n");
}
