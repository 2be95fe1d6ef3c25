import * as z from "zod/mini";
import type { RestClient } from "../clients/rest";
import type { Clock } from "../host/clock";
import type { RerunSpec } from "./spec";

export const workflowRun = z.object({
  id: z.number(),
  workflow_id: z.number(),
  path: z.string(),
  event: z.string(),
  status: z.nullable(z.string()),
  conclusion: z.nullable(z.string()),
  run_number: z.number(),
  run_attempt: z.number(),
  head_branch: z.nullable(z.string()),
  head_sha: z.string(),
  /** Null once a fork has been deleted. */
  head_repository: z.nullish(z.object({ full_name: z.string() })),
  html_url: z.string(),
});

export type Run = z.infer<typeof workflowRun>;

/** What every part of this command works with. */
export interface Watch {
  readonly github: RestClient;
  /** "owner/name". */
  readonly repository: string;
  readonly spec: RerunSpec;
  readonly clock: Clock;
}
