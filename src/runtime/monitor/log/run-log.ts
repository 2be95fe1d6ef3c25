import { type Bar, readBar } from "./bar";
import { Counter, positionOf } from "./counter";
import { FAULT_PATTERNS, Faults } from "./faults";
import { LineSplitter, withPlainSpaces } from "./lines";
import { Losses } from "./losses";
import { count, type Mark, type Reader, type Report } from "./reader";
import { deepspeed } from "./readers/deepspeed";
import { generalReport } from "./readers/general";
import { jsonLines } from "./readers/json-lines";
import { lightning } from "./readers/lightning";
import { megatron } from "./readers/megatron";
import { nanogpt } from "./readers/nanogpt";
import { patternReader } from "./readers/pattern";
import { torchtitan } from "./readers/torchtitan";
import { trainer } from "./readers/trainer";

export const MONITOR_SAYS = "[monitor] ";
const READERS = [trainer, lightning, megatron, torchtitan, deepspeed, nanogpt, jsonLines];
const MARKS = READERS.flatMap(({ marks = {} }) => Object.entries(marks) as [Mark, RegExp][]);
const NOTABLE = new RegExp([...FAULT_PATTERNS, ...MARKS.map(([, mark]) => mark)].map(({ source }) => source).join("|"));
/** Every built-in format, and every announcement of other work, has one of these. */
const TRAINING_WORD = /loss|step|iter|updat|val|sav/i;
const BUSY = /\b(?:saving|evaluating|validating|(?:running|starting) (?:eval|validation|prediction))/i;
const BUSY_OVER = /\b(?:saved|(?:eval|val|validation)[_ ]loss|validate step)\b/i;
const TROUBLE = /retry|fail|error|waiting|timed? ?out/i;
// oxlint-disable-next-line no-control-regex
const CONTROL = /\x1b\[[\d;?]*[A-Za-z]|[\0\b]+/g;

/** What a live monitor hears of, besides the state that it can read at any time. */
export interface Listener {
  /** Training moved or reported a loss. */
  progress?(loss: number | undefined): void;
  /** Other work moved. `announced` work, such as saving, may now be silent for a while. */
  aside?(announced: boolean): void;
  fault?(): void;
}

/** The state of a training run, as far as its output has been read. */
export class RunLog {
  counter = new Counter();
  losses = new Losses();
  readonly faults = new Faults();
  ending?: "completed" | "paused";
  mayBeQuiet = false;
  announcedSaving = false;
  linesSinceFault = 0;
  /** When the bytes now being read arrived. */
  now = 0;
  listener: Listener = {};
  private readonly own?: Reader;
  /** The reader that matched last, which nearly always matches next. */
  private likely?: Reader;
  /** A reader has found losses, so the general reader could only add wrong ones. */
  private knownFormat = false;
  private generalFormat = false;
  private asidePosition = "";
  /** The framework would say so if it had finished. */
  private marksItsEnd = false;
  private stepsSinceSignal = Infinity;

  constructor(pattern?: string) {
    this.own = this.likely = pattern === undefined ? undefined : patternReader(pattern);
  }

  /** The training has not reached its end, whatever its exit status says. */
  get cutShort(): boolean {
    if (this.ending || this.counter.atEnd) return false;
    // Lightning finishes its batch. If it trains on, the signal was a data worker's.
    return this.stepsSinceSignal <= 2 || (this.marksItsEnd && this.counter.step! < this.counter.total!);
  }

  /** One for each stream, so that their lines do not mix. */
  input(): LineSplitter {
    return new LineSplitter((line) => this.read(withPlainSpaces(line)));
  }

  /** Reads a bar that is drawn and whose line has not ended. Reading it again when it ends changes nothing. */
  peek(unfinished: string): void {
    const bar = unfinished.endsWith("]") && !this.own ? readBar(unfinished, false) : undefined;
    const isOurs = bar?.role === "training" || (bar?.role === "unlabelled" && bar.total === this.counter.total);
    if (bar && isOurs) this.bar(bar);
  }

  private read(raw: string): void {
    this.linesSinceFault++;
    const coloured = raw.includes("\x1b");
    let line = coloured || raw.includes("\0") || raw.includes("\b") ? raw.replace(CONTROL, "") : raw;
    const bar =
      line.includes("/s") || line.includes("s/") ? readBar(line, coloured && raw.includes("\x1b[A")) : undefined;
    if (bar && !this.own) {
      this.bar(bar);
      line = bar.after;
      if (line === "") return;
    }
    // A saved log holds the monitor's own lines too, which quote steps and errors.
    const said = line.indexOf(MONITOR_SAYS);
    if (said >= 0)
      return /^Attempt \d+ started/.test(line.slice(said + MONITOR_SAYS.length)) ? this.beginAttempt() : undefined;
    const known = this.likely?.report?.(line);
    if (known) return this.known(known, line);
    if (bar && this.own) this.moveAside(bar);
    // In a format that only the general reader knows, a sound step is nothing else.
    const usual = this.generalFormat && !this.faults.inTraceback ? generalReport(line) : undefined;
    if (usual?.step !== undefined && Number.isFinite(usual.loss)) return this.report(usual, "line");
    if ((this.faults.inTraceback || NOTABLE.test(line)) && this.notable(line)) return;
    if (TRAINING_WORD.test(line)) this.other(line);
  }

  private notable(line: string): boolean {
    if (this.faults.read(line)) {
      this.linesSinceFault = 0;
      this.listener.fault?.();
      return true;
    }
    const [mark, pattern] = MARKS.find(([, candidate]) => candidate.test(line)) ?? [];
    if (mark === "signalled") this.stepsSinceSignal = 0;
    if (mark === "quiet") this.mayBeQuiet = true;
    if (mark === "started") {
      this.beginAttempt();
      this.counter.total = count(pattern!.exec(line)![1]);
    }
    if (mark === "completed" || mark === "paused") {
      // A launcher's word that its processes ended well does not undo a pause.
      this.ending ??= mark;
      if (this.faults.current?.cause !== "diverged") this.faults.clear();
      this.listener.aside?.(true);
    }
    return mark !== undefined;
  }

  private other(line: string): void {
    for (const reader of this.own ? [] : READERS) {
      const report = reader === this.likely ? undefined : reader.report?.(line);
      if (!report) continue;
      this.likely = reader;
      return this.known(report, line);
    }
    const report = this.own || this.knownFormat ? undefined : generalReport(line);
    // After the end come summaries, and after a fault its messages: a loss there needs a step to count.
    const needsStep = this.ending !== undefined || this.faults.current !== undefined;
    if (report?.loss !== undefined && (report.step !== undefined || !needsStep)) {
      this.generalFormat = report.step !== undefined;
      return this.report(report, "line");
    }
    if (TROUBLE.test(line)) return;
    const busy = BUSY.test(line);
    if (busy && /saving.{0,40}(?:checkpoint|ckpt)/i.test(line)) this.announcedSaving = true;
    if (busy || BUSY_OVER.test(line)) this.listener.aside?.(busy);
    else if (report?.step !== undefined && (this.counter.guessed || !this.counter.confirmed) && !this.faults.current)
      this.report(report, "guess");
  }

  private known(report: Report, line: string): void {
    if (!this.knownFormat && this.likely?.signature?.test(line)) this.marksItsEnd = true;
    if (report.loss !== undefined) this.knownFormat = true;
    this.generalFormat = false;
    this.report(report, "line");
  }

  private bar(bar: Bar): void {
    if (this.counter.owns(bar, this.faults.current !== undefined)) this.report(bar, "bar");
    else this.moveAside(bar);
  }

  private moveAside({ position }: Bar): void {
    if (position !== this.asidePosition) this.listener.aside?.(false);
    this.asidePosition = position;
  }

  private report(report: Report, source: "bar" | "line" | "guess"): void {
    const counted = report.step === undefined ? this.counter.barForLoss() : report;
    if (counted && this.startsOver(counted)) this.beginAttempt(this.counter.total);
    const moved = counted !== undefined && this.counter.set(counted, counted === report ? source : "bar");
    if (report.step === undefined) this.counter.confirmed = true;
    this.losses.add(report, this.counter, this.now, source === "bar");
    if (!moved && report.step !== undefined) return;
    this.stepsSinceSignal++;
    // A closing bar may still be drawn after the last line.
    if (source !== "bar") this.ending = undefined;
    this.faults.clear();
    this.listener.progress?.(report.loss);
  }

  /** A log that is appended to holds several attempts, and the last one counts. */
  private startsOver(report: Report): boolean {
    const { step, total } = report;
    const { counter } = this;
    const over = this.ending !== undefined || this.faults.current !== undefined;
    if (!over || (this.ending && total !== undefined && total !== counter.total && !step)) return false;
    return positionOf(report)! < (counter.position ?? 0);
  }

  private beginAttempt(total?: number): void {
    this.counter = new Counter();
    this.counter.total = total;
    this.losses = new Losses();
    this.ending = undefined;
    this.knownFormat = this.marksItsEnd = false;
    this.stepsSinceSignal = Infinity;
    this.faults.clear();
  }
}
