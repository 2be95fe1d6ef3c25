import { readable } from "./lines";

export type LoggedCause = "diverged" | "oom" | "gpu" | "disk" | "error" | "killed" | "nccl";

export interface Fault {
  readonly cause: LoggedCause;
  /** The line that shows it. */
  readonly evidence: string;
}

// One failed rank makes its peers print errors of their own, so a higher rank wins, and then the earlier line.
const SPECIFIC = 4;
const EXCEPTION = 3;
const SIGNATURES: readonly (readonly [RegExp, LoggedCause, rank: number])[] = [
  [/Unexpected result -?(?:nan|inf)|found (?:NaN|Inf) in local|Loss or gradient norm is not finite/, "diverged", 5],
  [/Current loss scale already at minimum|Minimum loss scale reached|Loss is (?:nan|inf), stopping/, "diverged", 5],
  [/(?:CUDA|HIP)(?: error:)? out of memory|OutOfMemoryError|\bMemoryError|can't allocate memory/, "oom", SPECIFIC],
  [/oom[_-]kill event|OOMKilled|: Out Of Memory|Out of memory: Kill|RESOURCE_EXHAUSTED: Out of m/, "oom", SPECIFIC],
  [/uncorrectable (?:ECC|NVLink) error|Memory access fault by GPU|HW Exception by GPU/, "gpu", SPECIFIC],
  [/NVRM: Xid|GPU is lost|fallen off the bus|unspecified launch failure/, "gpu", SPECIFIC],
  [/No space left on device|Disk quota exceeded|StorageFull|PytorchStreamWriter failed writing/, "disk", SPECIFIC],
  [/failed \(exitcode: -9\)|terminated with signal SIGKILL|^Killed$|: +\d+ Killed |task \d+: Killed/, "killed", 2],
  [/collective operation timeout|Dist(?:Backend|Network|Store)Error|NCCL error|Rendezvous\w+Error/, "nccl", 1],
  [/EADDRINUSE|gloo\/transport|Connection closed by peer/, "nccl", 1],
  [/Segmentation fault|Fatal Python error|\(core dumped\)|failed \(exitcode: /, "error", 0],
  [/^(?:\S*: ?)?(?:ModuleNotFound|Import|Syntax)Error: /, "error", EXCEPTION],
];
const TRACEBACK = /Traceback \(most recent call last\)/;
/** Python reports these and goes on. */
const HARMLESS = /Exception (?:ignored|in thread)|--- Logging error ---/;
const EXCEPTION_LINE = /(?:^|[\s\]:])((?:[a-z_]\w{0,40}\.){0,8}\w{0,60}(?:Error|Exception|Interrupt))(?:: |:?$)/;
const WRAPPER = /ChildFailedError|CalledProcessError|Process(?:Raised|Exited)Exception|SignalException/;
const NAN_GUARD = /\bloss\b.{0,30}\b(?:nan|not finite)\b|\b(?:nan|non-finite) (?:\w+ ){0,2}loss\b/i;

export const FAULT_PATTERNS = [TRACEBACK, HARMLESS, ...SIGNATURES.map(([pattern]) => pattern)];

/** The root cause among the fatal lines since training last moved. */
export class Faults {
  current?: Fault;
  /** Every line of an open traceback has to be read, to find its exception. */
  inTraceback = false;
  private rank = -1;
  private harmless = false;

  /** Whether the line belongs to a failure. */
  read(line: string): boolean {
    if (HARMLESS.test(line)) return (this.harmless = true);
    if (TRACEBACK.test(line)) {
      this.inTraceback = !this.harmless;
      this.harmless = false;
      if (this.inTraceback) this.note("error", -0.5, line);
      return true;
    }
    const signature = SIGNATURES.find(([pattern]) => pattern.test(line));
    // An indented line is the traceback's quotation of source code.
    const quoted = this.inTraceback && /^(?:.{0,80}\]: ?| *\d+: )? {2,}[^\s\d]/.test(line);
    const exception = this.inTraceback && !quoted ? EXCEPTION_LINE.exec(line) : null;
    if (quoted) return true;
    if (exception) this.inTraceback = false;
    if (signature) this.note(signature[1], signature[2], line);
    else if (exception && NAN_GUARD.test(line)) this.note("diverged", 5, line);
    else if (exception && !WRAPPER.test(exception[1]!)) this.note("error", EXCEPTION, line);
    return Boolean(signature ?? exception);
  }

  clear(): void {
    this.current = undefined;
    this.rank = -1;
    this.inTraceback = false;
  }

  private note(cause: LoggedCause, rank: number, line: string): void {
    if (rank <= this.rank) return;
    this.rank = rank;
    this.current = { cause, evidence: readable(line).trim() };
  }
}
