import type { Env } from "./env";
import { readJson } from "./files";

export type Platform = "github" | "buildkite" | "terminal";

/** What the platform says about this run. A fact that it does not give is undefined. */
export interface RunFacts {
  /** "owner/name". */
  readonly repository?: string;
  /** The workflow's name, or the Buildkite pipeline's slug. */
  readonly pipeline?: string;
  /** Buildkite's organization slug. */
  readonly organization?: string;
  /** GitHub's run id, or Buildkite's build UUID. Reruns keep it. */
  readonly runId?: string;
  /** The number that people see. It grows with each run of one pipeline. */
  readonly runNumber?: number;
  /** From 1. On Buildkite it counts this job's retries alone. */
  readonly attempt: number;
  readonly runUrl?: string;
  /** The job's id, or the Buildkite step's key. */
  readonly job?: string;
  /** What is checked out. On GitHub's pull_request that is the merge commit: see `pullRequest.headCommit`. */
  readonly commit?: string;
  /** On a pull request, its head branch. */
  readonly branch?: string;
  /** GitHub's name for the event. A Buildkite build gets the nearest one. */
  readonly event?: string;
  /** GitHub's webhook payload; empty elsewhere. */
  readonly payload: Readonly<Record<string, unknown>>;
  readonly pullRequest?: PullRequestFacts;
}

export interface PullRequestFacts {
  readonly number: number;
  readonly baseBranch?: string;
  /** GitHub only. */
  readonly baseCommit?: string;
  readonly headCommit?: string;
  readonly labels: readonly string[];
}

interface PullRequestPayload {
  readonly number?: number;
  readonly base?: { readonly ref?: string; readonly sha?: string };
  readonly head?: { readonly sha?: string };
  readonly labels?: readonly { readonly name: string }[];
}

export function platformOf(env: Env): Platform {
  if (env.GITHUB_ACTIONS === "true") return "github";
  return env.BUILDKITE === "true" ? "buildkite" : "terminal";
}

/** A terminal reads GitHub's variables too, so that a run can be replayed by setting them. */
export function readRunFacts(env: Env): RunFacts {
  const set = Object.fromEntries(Object.entries(env).filter(([, value]) => value));
  return platformOf(env) === "buildkite" ? buildkiteFacts(set) : githubFacts(set);
}

function githubFacts(env: Env): RunFacts {
  const { GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: runId, GITHUB_EVENT_PATH: eventPath } = env;
  const payload = ((eventPath && readJson(eventPath, "the event payload")) || {}) as RunFacts["payload"];
  const pull = payload.pull_request as PullRequestPayload | undefined;
  const number = pull && (pull.number ?? numberOf(payload.number));
  return {
    repository,
    pipeline: env.GITHUB_WORKFLOW,
    runId,
    runNumber: numberOf(env.GITHUB_RUN_NUMBER),
    attempt: numberOf(env.GITHUB_RUN_ATTEMPT) ?? 1,
    runUrl:
      repository && runId && `${env.GITHUB_SERVER_URL ?? "https://github.com"}/${repository}/actions/runs/${runId}`,
    job: env.GITHUB_JOB,
    commit: env.GITHUB_SHA,
    branch: env.GITHUB_HEAD_REF ?? /^refs\/heads\/(.+)/.exec(env.GITHUB_REF ?? "")?.[1],
    event: env.GITHUB_EVENT_NAME,
    payload,
    pullRequest:
      pull && number
        ? {
            number,
            baseBranch: pull.base?.ref ?? env.GITHUB_BASE_REF,
            baseCommit: pull.base?.sha,
            headCommit: pull.head?.sha,
            labels: pull.labels?.map(({ name }) => name) ?? [],
          }
        : undefined,
  };
}

function buildkiteFacts(env: Env): RunFacts {
  // It is "false" for other builds.
  const number = numberOf(env.BUILDKITE_PULL_REQUEST);
  return {
    repository: repositoryIn(env.BUILDKITE_REPO),
    pipeline: env.BUILDKITE_PIPELINE_SLUG,
    organization: env.BUILDKITE_ORGANIZATION_SLUG,
    runId: env.BUILDKITE_BUILD_ID,
    runNumber: numberOf(env.BUILDKITE_BUILD_NUMBER),
    attempt: (numberOf(env.BUILDKITE_RETRY_COUNT) ?? 0) + 1,
    runUrl: env.BUILDKITE_BUILD_URL,
    job: env.BUILDKITE_STEP_KEY,
    commit: env.BUILDKITE_COMMIT,
    branch: env.BUILDKITE_BRANCH,
    event: number ? "pull_request" : buildkiteEvent(env),
    payload: {},
    pullRequest: number
      ? {
          number,
          baseBranch: env.BUILDKITE_PULL_REQUEST_BASE_BRANCH,
          headCommit: env.BUILDKITE_COMMIT,
          labels: env.BUILDKITE_PULL_REQUEST_LABELS?.split(",") ?? [],
        }
      : undefined,
  };
}

/** "owner/name" from a git address of any scheme. */
export function repositoryIn(url = ""): string | undefined {
  return /([^/:]+\/[^/]+?)(?:\.git)?\/?$/.exec(url)?.[1];
}

function buildkiteEvent(env: Env): string {
  if (env.BUILDKITE_MERGE_QUEUE_BASE_BRANCH) return "merge_group";
  if (env.BUILDKITE_SOURCE === "schedule") return "schedule";
  return env.BUILDKITE_SOURCE === "webhook" ? "push" : "workflow_dispatch";
}

function numberOf(value: unknown): number | undefined {
  return /^\d+$/.test(String(value)) ? Number(value) : undefined;
}
