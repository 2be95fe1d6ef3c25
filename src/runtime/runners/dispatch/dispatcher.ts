import { formatDuration } from "../../../common/duration";
import { ifStatus } from "../../clients/api-error";
import type { GitHubClient } from "../../clients/github";
import type { Clock } from "../../host/clock";
import { createRunnerLister, type Runner } from "../github-runners";
import { isDispatchLabel, isJobLabel } from "./labels";
import { isStillQueued, type Queue, type QueuedJob, readQueue } from "./queue";
import { assign, claims, fits, rank } from "./schedule";
import { skipQueueRefusal } from "./skip-queue";

export interface DispatcherOptions {
  readonly github: GitHubClient;
  readonly clock: Clock;
  readonly log: (message: string) => void;
  readonly repositories: readonly string[];
  readonly ageing: number;
  readonly overdue: number;
  readonly skipQueueLabel?: string;
  /** Logs what it would do, and changes nothing. */
  readonly dryRun?: boolean;
  readonly signal?: AbortSignal;
}

// GitHub gives a runner 60 seconds to take a job. One that sits on its labels for longer than this will not.
const PICK_UP_WITHIN = 180_000;
const AVOID_FOR = 900_000;

/** Hands queued jobs' labels to idle runners. Each round starts from what GitHub shows, so it can stop at any point. */
export class Dispatcher {
  private readonly listRunners: ReturnType<typeof createRunnerLister>;
  private claimedAt = new Map<string, number>();
  private readonly avoidedUntil = new Map<string, number>();
  private standingNotes = new Set<string>();

  constructor(private readonly options: DispatcherOptions) {
    this.listRunners = createRunnerLister(options.github, options.repositories, options.clock);
  }

  /** Resolves to the number of runs that it read. */
  async round(): Promise<number> {
    const { github, repositories, clock, signal, dryRun } = this.options;
    // Jobs first: a job that starts between the two reads then shows as a busy runner, and never as a free one.
    const queue = await readQueue(github, repositories, signal);
    let { runners } = await this.listRunners(signal);
    const held = await this.liveClaims(runners, queue);
    const stale = runners.filter((runner) => !held.has(runner) && dispatchLabelsOf(runner).length > 0);
    for (const runner of dryRun ? [] : stale) await this.release(runner);
    // A runner may have taken a job just before its labels went.
    if (!dryRun && stale.some((runner) => !runner.busy)) ({ runners } = await this.listRunners(signal));

    const reserved = new Set([...held.keys()].map(({ path }) => path));
    const free = runners.filter(
      (runner) => isIdle(runner, queue) && !reserved.has(runner.path) && (dryRun || !dispatchLabelsOf(runner).length),
    );
    const served = new Set(held.values());
    const waiting = queue.jobs.filter((job) => !served.has(job));
    const notes = new Set(unservable(waiting, runners));
    const startable = waiting.filter((job) => free.some((runner) => fits(runner, job)));
    const skipping = await this.honouredRequests(startable, notes);
    for (const note of notes) if (!this.standingNotes.has(note)) this.options.log(note);
    this.standingNotes = notes;

    const now = clock.now();
    for (const [pair, until] of this.avoidedUntil) if (until <= now) this.avoidedUntil.delete(pair);
    const ranked = rank(startable, { ...this.options, now, skipping });
    for (const [runner, job] of assign(ranked, free, (each, next) => !this.avoidedUntil.has(pairOf(each, next)))) {
      await this.give(runner, job, skipping.has(job.id));
    }
    return queue.runs;
  }

  /** The claims that may still come good. */
  private async liveClaims(runners: readonly Runner[], queue: Queue): Promise<Map<Runner, QueuedJob>> {
    const { github, clock, log, signal } = this.options;
    const held = claims(runners, queue.jobs);
    const claimedAt = new Map<string, number>();
    for (const [runner, job] of held) {
      const pair = pairOf(runner, job);
      const since = this.claimedAt.get(pair) ?? clock.now();
      if (!isIdle(runner, queue)) {
        // It went offline or took a job that needs no dispatcher, unless it has only just started this one.
        if (await isStillQueued(github, job, signal)) held.delete(runner);
      } else if (clock.now() - since >= PICK_UP_WITHIN) {
        log(`${runner.name} did not take "${job.name}" within ${formatDuration(PICK_UP_WITHIN)}, so it is freed.`);
        this.avoidedUntil.set(pair, clock.now() + AVOID_FOR);
        held.delete(runner);
      } else claimedAt.set(pair, since);
    }
    this.claimedAt = claimedAt;
    return held;
  }

  private async honouredRequests(jobs: readonly QueuedJob[], notes: Set<string>): Promise<Set<number>> {
    const { github, skipQueueLabel, signal } = this.options;
    const refusals = new Map<string, string | undefined>();
    const honoured = new Set<number>();
    for (const job of jobs.filter(({ skipQueuePr }) => skipQueuePr)) {
      const pull = `${job.repository}#${job.skipQueuePr}`;
      const key = `${pull} ${job.headCommit}`;
      if (!refusals.has(key)) refusals.set(key, await skipQueueRefusal(github, job, skipQueueLabel, signal));
      const refusal = refusals.get(key);
      if (refusal) notes.add(`${pull} does not skip the queue: ${refusal}.`);
      else honoured.add(job.id);
    }
    return honoured;
  }

  private async give(runner: Runner, job: QueuedJob, skipped: boolean): Promise<void> {
    const { github, clock, log, signal, dryRun } = this.options;
    const request = { body: { labels: job.dispatchLabels }, repeatable: true, signal };
    // An ephemeral runner can be gone by now.
    if (!dryRun && !(await github.send("POST", `${runner.path}/labels`, request).catch(ifStatus(404)))) {
      log(`${runner.name} is gone, or the token may not change its labels.`);
      this.avoidedUntil.set(pairOf(runner, job), clock.now() + AVOID_FOR);
      return;
    }
    const waited = formatDuration(Math.max(0, clock.now() - job.queuedAt));
    const why = `score ${job.score.toFixed(3)}, waited ${waited}${skipped ? ", skips the queue" : ""}`;
    log(`${runner.name} ${dryRun ? "would get" : "gets"} "${job.name}" of ${job.repository} (${why}).`);
  }

  private async release(runner: Runner): Promise<void> {
    const { github, signal } = this.options;
    // The job's own label goes first, since the others match nothing without it.
    for (const label of dispatchLabelsOf(runner).sort((a, b) => Number(isJobLabel(b)) - Number(isJobLabel(a)))) {
      const path = `${runner.path}/labels/${encodeURIComponent(label)}`;
      await github.send("DELETE", path, { repeatable: true, signal }).catch(ifStatus(404));
    }
  }
}

const pairOf = (runner: Runner, job: QueuedJob): string => `${runner.path} ${job.id}`;
const dispatchLabelsOf = (runner: Runner): string[] => [...runner.labels].filter(isDispatchLabel);
const isIdle = (runner: Runner, { working }: Queue): boolean =>
  runner.online && !runner.busy && !working.has(runner.name);

function unservable(jobs: readonly QueuedJob[], runners: readonly Runner[]): string[] {
  return jobs
    .filter((job) => !runners.some((runner) => runner.online && fits(runner, job)))
    .map(
      ({ repository, hardware, group }) =>
        `Jobs of ${repository} wait for [${hardware.join(", ")}]${group ? ` in the group ${group}` : ""}, and no such runner is online. ` +
        "A scale set cannot be dispatched to, since its runners take no labels.",
    );
}
