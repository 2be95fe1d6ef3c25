import * as z from "zod/mini";
import { defineCommand } from "../../common/define-command";

export const verdictSpec = z.strictObject({
  version: z.literal(1),
  /** The workflow, from the repository's root. */
  file: z.string(),
  /** How long to wait for a run that is still testing the commit. */
  waitMinutes: z.int(),
  /** The name of each all-green job, and of the job that relays its verdict in a run that tests nothing. */
  checks: z.array(z.strictObject({ name: z.string(), relay: z.string() })),
});

export type VerdictSpec = z.infer<typeof verdictSpec>;

/** What the job that relays needs. A fork's token has it too. */
export const RELAY_PERMISSIONS = { actions: "read", contents: "read", "pull-requests": "read" } as const;

// GitHub's API does not say which pull request or which action started a run, but it gives the names of steps.

/** The name of an all-green job's first step, before the number. */
export const PULL_REQUEST_STEP = "Pull request ";
/** The name of the relaying step, before the event's action. */
export const RELAY_STEP = "Relay the verdict, as the pull request was only ";

export const verdictCommand = defineCommand({
  name: "verdict",
  summary: "Give a run that tests nothing the verdict of the run that tested its commit",
  spec: verdictSpec,
});
