import * as z from "zod";
import { patternProblem } from "../../common/globs";

/** The variables through which the bot tells a build what to run. The selection step reads the same ones. */
export const DEFAULT_VARIABLES = {
  commentId: "LANEWRIGHT_COMMENT_ID",
  triggeredBy: "LANEWRIGHT_TRIGGERED_BY",
  onlySteps: "LANEWRIGHT_ONLY_STEPS",
  runAll: "RUN_ALL",
  nightly: "NIGHTLY",
} as const;

/** The keys of the steps that selection adds to a build, which the bot must tell from lanes. */
export const STEP_KEYS = { select: "select-lanes", partial: "partial-build", blockPrefix: "block-" } as const;

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, "Use letters, digits and _, such as RUN_ALL");
export const pattern = z.string().superRefine((text, context) => {
  const message = patternProblem(text);
  if (message) context.addIssue({ code: "custom", message });
});

const slug = z.string().regex(/^[\w-]+$/, "Use the slug from the Buildkite address, such as my-pipeline");
const marker = z.string().regex(/^\w+(?:[-.]\w+)*$/, "Use words joined by single hyphens, such as acme-ci-command");
const budget = z.int().min(1).default(3);

const prefix = z.strictObject({
  pipeline: slug,
  name: z.string().min(1).default("CI"),
  variants: z
    .record(z.string(), z.record(variableName, z.string()))
    .superRefine((variants, context) => {
      for (const name of Object.keys(variants).filter((key) => !/^(?![\da-f]{7,}$)[a-z\d][\w.-]*$/.test(key))) {
        const message = "Name a variant with one lower-case word that cannot be taken for a commit, such as nightly";
        context.addIssue({ code: "custom", path: [name], message });
      }
    })
    .default({
      all: { [DEFAULT_VARIABLES.runAll]: "1" },
      nightly: { [DEFAULT_VARIABLES.runAll]: "1", [DEFAULT_VARIABLES.nightly]: "1" },
    }),
  setupSteps: z.array(pattern).default([]),
  retryOnNewCommit: z.boolean().default(true),
  requireUpToDate: z.boolean().default(true),
  waitsFor: z.enum(["any-build", "commanded-builds"]).default("any-build"),
});

export const commandsSpec = z.strictObject({
  version: z.literal(1),
  organization: slug,
  prefixes: z.record(z.string(), prefix).superRefine((prefixes, context) => {
    const names = Object.keys(prefixes);
    if (names.length === 0) context.addIssue({ code: "custom", message: 'Name at least one prefix, such as "/ci"' });
    for (const name of names.filter((key) => !/^\/[a-z\d][a-z\d_-]*$/.test(key))) {
      const message = "Write a prefix as a slash and one lower-case word, such as /ci";
      context.addIssue({ code: "custom", path: [name], message });
    }
  }),
  readyLabels: z.array(z.string().min(1)).default(["ready"]),
  trustedUsers: z.array(z.string().regex(/^[^\s,@]+$/, "Give one login, without the @")).default([]),
  approvalOutlivesCommit: z.boolean().default(false),
  budgets: z.strictObject({ runsPerCommit: budget, retriesPerCommit: budget, repliesPerHour: budget }).prefault({}),
  botLogin: z.string().min(1).optional(),
  markers: z
    .strictObject({
      command: marker.default("lanewright-command"),
      authorized: marker.default("lanewright-authorized"),
    })
    .prefault({}),
  variables: z
    .strictObject({
      commentId: variableName.default(DEFAULT_VARIABLES.commentId),
      triggeredBy: variableName.default(DEFAULT_VARIABLES.triggeredBy),
      onlySteps: variableName.default(DEFAULT_VARIABLES.onlySteps),
    })
    .prefault({}),
});

export type CommandsSpec = z.output<typeof commandsSpec>;
export type PrefixRules = z.output<typeof prefix>;
