import type { GitHubClient } from "../../clients/github";
import { apiPath } from "../../clients/rest";
import { outcomeOf, type RunState, verdictOf } from "../run/state";
import { aggregateContext, counted, headline, OUTCOME_WORDS, type Outcome } from "./words";

export interface Status {
  readonly context: string;
  readonly state: "pending" | "success" | "failure" | "error";
  readonly description: string;
}

/** A commit on GitHub, and the run that speaks about it. */
export interface Board {
  readonly github: GitHubClient;
  readonly repository: string;
  readonly commit: string;
  readonly runUrl?: string;
  readonly pullRequest?: number;
}

// GitHub lets a token create 80 things a minute and 500 an hour.
const MOST_LEG_STATUSES = 64;

const STATES: Readonly<Record<Outcome, Status["state"]>> = {
  pass: "success",
  fail: "failure",
  error: "error",
  cancelled: "error",
  superseded: "error",
  pending: "pending",
};

/** The aggregate, then one for each leg. A very large gate gives them only to the legs that did not pass. */
export function statusesOf(name: string, state: RunState): Status[] {
  const { legs, scope } = state.plan;
  const failed = (leg: string): boolean => ["fail", "error"].includes(verdictOf(state, leg)?.state ?? "");
  const shown =
    legs.length <= MOST_LEG_STATUSES ? legs : Object.keys(state.verdicts).filter(failed).slice(0, MOST_LEG_STATUSES);
  const outcome = outcomeOf(state);
  // While all is well it stays as it is, which saves a post for each verdict.
  const description =
    outcome === "pending"
      ? `Running ${counted(legs.length, "leg")}. Scope ${scope}: ${state.plan.reason}`
      : headline(state);
  return [
    { context: aggregateContext(name, scope), state: STATES[outcome], description },
    ...shown.map((leg): Status => {
      const { state: word = "pending", detail = "dispatched" } = verdictOf(state, leg) ?? {};
      return {
        context: `${name}/${leg}`,
        state: STATES[word as Outcome],
        description: `${OUTCOME_WORDS[word as Outcome]}: ${detail}`,
      };
    }),
  ];
}

export async function postStatus(
  { github, repository, commit, runUrl }: Board,
  status: Status,
  signal?: AbortSignal,
): Promise<void> {
  // GitHub refuses more than 140 characters, and any of four bytes.
  const description = status.description
    .replace(/\s+/g, " ")
    .replace(/[\uD800-\uDFFF]+/g, "?")
    .slice(0, 139);
  await github.request("POST", apiPath`/repos/${repository}/statuses/${commit}`, {
    body: { ...status, description, target_url: runUrl },
    repeatable: true,
    signal,
  });
}
