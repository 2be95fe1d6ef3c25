import * as z from "zod/mini";
import { defineCommand } from "../../common/define-command";

/** Names an attempt to follow, as RUN/ATTEMPT. */
export const FOLLOW_ENV = "LANEWRIGHT_FOLLOW";
/** How long an attempt is followed. A hosted job may take six hours. */
export const FOLLOW_MINUTES = 340;
/** What the job that runs the command needs. */
export const RERUN_PERMISSIONS = {
  actions: "write",
  checks: "read",
  contents: "read",
  "pull-requests": "read",
} as const;

export const rerunSpec = z.strictObject({
  version: z.literal(1),
  /** The workflow that is watched, from the repository's root. */
  file: z.string(),
  /** Which newer runs take a run's place, beyond those of its own pull request or pushed branch. */
  sharesGroupWith: z.optional(z.enum(["branch", "workflow"])),
  /** The workflow has a concurrency group. */
  hasGroup: z.optional(z.boolean()),
  /** The branches on which a newer push does not take a run's place. */
  spared: z.optional(z.array(z.string())),
  lanes: z.array(
    z.strictObject({
      id: z.string(),
      names: z.array(z.string()),
      needs: z.array(z.string()),
      /** Set if it runs again after losing its runner. */
      attempts: z.optional(z.int()),
      /** The lane that chooses its runner by asking which is online, or that starts its machine. */
      probe: z.optional(z.string()),
      /** The lane whose on-demand machine it stops. */
      stopsMachineOf: z.optional(z.string()),
      /** Its name in a run that tests nothing, where it relays the verdict of one that did. */
      relaysAs: z.optional(z.string()),
      /** Its failure does not fail the run. */
      mayFail: z.optional(z.boolean()),
    }),
  ),
});

export type RerunSpec = z.infer<typeof rerunSpec>;

export const rerunCommand = defineCommand({
  name: "rerun",
  summary: "Run a workflow's lanes again after a lost runner",
  spec: rerunSpec,
});
