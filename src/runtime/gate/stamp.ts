import { createHash } from "node:crypto";

/** Who owns a workload. Every workload carries one, and nothing without one is ever stopped. */
export interface Stamp {
  /** A hash of the CI service, the repository and the gate's name. */
  readonly gate: string;
  /** A hash of the runs that replace each other: one job's, for one pull request. */
  readonly line: string;
  readonly run: number;
  readonly attempt: number;
  /** Random, and new for each dispatch, so that no result of another can be taken for this one's. */
  readonly tag: string;
  /** Epoch seconds by which the owner has certainly given up. */
  readonly expires: number;
}

const STAMP = /^lanewright=1;gate=(\w+);line=(\w+);run=(\d+);attempt=(\d+);tag=(\w+);expires=(\d+);unit=([\w.-]+);$/;

/** The stamp and the unit (a leg or a shared host) as one line of text. */
export function formatStamp({ gate, line, run, attempt, tag, expires }: Stamp, unit: string): string {
  return `lanewright=1;gate=${gate};line=${line};run=${run};attempt=${attempt};tag=${tag};expires=${expires};unit=${unit};`;
}

export function parseStamp(text: string | null | undefined): { stamp: Stamp; unit: string } | undefined {
  const [, gate, line, run, attempt, tag, expires, unit] = STAMP.exec(text ?? "") ?? [];
  if (!gate || !line || !tag || !unit) return undefined;
  return { stamp: { gate, line, run: Number(run), attempt: Number(attempt), tag, expires: Number(expires) }, unit };
}

/** Positive when `a` is of a later run or attempt than `b`. */
export function compareRuns(a: Pick<Stamp, "run" | "attempt">, b: Pick<Stamp, "run" | "attempt">): number {
  return a.run - b.run || a.attempt - b.attempt;
}

export function shortHash(...parts: readonly (string | number)[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 12);
}

// The strictest scheduler, Primus-SaFE, allows 44 of a-z, 0-9 and "-", with a letter first.
const NAME_LENGTH = 44;

/** `gate-unit-tag`. Where that is too long or has other characters, the middle gives way to a hash. */
export function workloadName(gate: string, unit: string, tag: string): string {
  const wanted = `${gate}-${unit}`;
  const room = NAME_LENGTH - tag.length - 1;
  const folded = wanted
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^(?=\d)/, "g");
  if (folded === wanted && folded.length <= room) return `${folded}-${tag}`;
  const fitted = folded.length <= room - 7 ? folded : `${folded.slice(0, 6)}-${folded.slice(14 - room)}`;
  return `${fitted}-${shortHash(unit).slice(0, 6)}-${tag}`.replace(/-+/g, "-");
}
