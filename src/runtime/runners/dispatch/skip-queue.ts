import * as z from "zod/mini";
import { ApiError } from "../../clients/api-error";
import type { GitHubClient } from "../../clients/github";
import { apiPath } from "../../clients/rest";
import type { QueuedJob } from "./queue";

const named = z.object({ name: z.string() });
const pullSchema = z.object({ head: z.object({ sha: z.string() }), labels: z.array(named) });
const eventSchema = z.object({
  event: z.string(),
  label: z.optional(named),
  actor: z.nullish(z.object({ login: z.string() })),
});
const permissionSchema = z.object({ permission: z.string() });

/**
 * Why a job's request to skip the queue is refused, or undefined if it is honoured. A workflow can ask for any runner
 * label, so the request counts only if the job tests that pull request's head and someone with write access labelled it.
 */
export async function skipQueueRefusal(
  github: GitHubClient,
  { repository, skipQueuePr: number, headCommit }: QueuedJob,
  label: string | undefined,
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (label === undefined) return "the dispatcher has no --skip-queue-label";
  const isOurs = (each?: { readonly name: string }): boolean => each?.name.toLowerCase() === label.toLowerCase();
  const repo = apiPath`/repos/${repository}`;
  try {
    const pull = await github.request("GET", `${repo}/pulls/${number}`, { schema: pullSchema, signal });
    if (pull.head.sha !== headCommit) return "the job does not test its head commit";
    if (!pull.labels.some(isOurs)) return `it does not have the label ${label}`;
    const events = await github.list(`${repo}/issues/${number}/events`, { schema: eventSchema, signal });
    const login = events.findLast((each) => each.event === "labeled" && isOurs(each.label))?.actor?.login;
    if (!login) return `GitHub does not say who added ${label}`;
    const path = repo + apiPath`/collaborators/${login}/permission`;
    // Maintain shows as write here, and triage, which may set labels, as read.
    const { permission } = await github.request("GET", path, { schema: permissionSchema, signal });
    return permission === "admin" || permission === "write"
      ? undefined
      : `${login} added ${label} without write access`;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return `it could not be checked (${error.message})`;
  }
}
