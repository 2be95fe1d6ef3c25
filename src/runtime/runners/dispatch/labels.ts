// A dispatched job asks for its hardware's labels and for these, which no runner has until the dispatcher adds them.
const JOB = /^ci-job-(-?\d{1,12}(?:\.\d+)?)-[\da-f]+$/;
// A rerun keeps its token, so without this a leftover label would let it past the queue.
const ATTEMPT = /^ci-attempt-\d+$/;
const SKIP_QUEUE = /^ci-skip-queue-pr-(\d+)$/;
// GitHub does not say which runner group a queued job waits for.
const GROUP = /^ci-needs-group-(.+)$/;

/** A runner group's name as a label spells it. */
export const groupSlug = (name: string): string => name.toLowerCase().replace(/[^\w.-]/g, "-");

export const isJobLabel = (label: string): boolean => JOB.test(label);

/** Whether the dispatcher hands this label out. It never touches any other. */
export const isDispatchLabel = (label: string): boolean =>
  [JOB, ATTEMPT, SKIP_QUEUE, GROUP].some((pattern) => pattern.test(label));

export interface Ticket {
  readonly score: number;
  readonly hardware: readonly string[];
  /** The slug of the only runner group that may take it. */
  readonly group?: string;
  readonly dispatchLabels: readonly string[];
  /** The pull request in whose name the job asks to skip the queue. */
  readonly skipQueuePr?: number;
}

/** What a job's labels ask of the dispatcher, or undefined for a job that does not wait for it. */
export function ticketIn(jobLabels: readonly string[]): Ticket | undefined {
  const labels = jobLabels.map((label) => label.toLowerCase());
  const valueIn = (pattern: RegExp): string | undefined => labels.flatMap((label) => pattern.exec(label)?.[1] ?? [])[0];
  const [score, group] = [valueIn(JOB), valueIn(GROUP)];
  if (score === undefined) return undefined;
  return {
    score: Number(score),
    group: group && groupSlug(group),
    hardware: labels.filter((label) => !isDispatchLabel(label)),
    dispatchLabels: labels.filter(isDispatchLabel),
    skipQueuePr: Number(valueIn(SKIP_QUEUE)) || undefined,
  };
}
