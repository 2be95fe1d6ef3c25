import * as z from "zod";
import { DEFAULT_VARIABLES, pattern, variableName } from "../commands/spec";

const dependency = z.union([z.string(), z.looseObject({ step: z.string(), allow_failure: z.boolean().optional() })]);
const leaf = z.looseObject({
  key: z.string().optional(),
  depends_on: z.union([z.string(), z.array(dependency)]).nullish(),
});
const wait = z.literal("wait").transform((): z.output<typeof leaf> => ({ wait: null }));
const step = z.union([wait, leaf.extend({ steps: z.array(z.union([wait, leaf])).optional() })]);

export const selectSpec = z.strictObject({
  version: z.literal(1),
  variables: z
    .strictObject({
      runAll: variableName.default(DEFAULT_VARIABLES.runAll),
      nightly: variableName.default(DEFAULT_VARIABLES.nightly),
      onlySteps: variableName.default(DEFAULT_VARIABLES.onlySteps),
    })
    .prefault({}),
  runAllPaths: z.array(pattern).default([]),
  ignorePaths: z.array(pattern).default([]),
  runAllLabels: z.array(z.string().min(1)).default([]),
  nightlyLabels: z.array(z.string().min(1)).default([]),
  unselected: z.enum(["block", "omit"]).default("block"),
  /** By the key of a step or of its group. A step without a rule runs for every change. */
  rules: z
    .record(z.string(), z.strictObject({ paths: z.array(pattern).optional(), optional: z.boolean().optional() }))
    .default({}),
  /** Where the step that fails a partial build runs. */
  agents: z.unknown().optional(),
  /** The whole pipeline, as it would be uploaded. */
  pipeline: z.looseObject({ steps: z.array(step) }),
});

export type SelectSpec = z.output<typeof selectSpec>;
export type RenderedStep = z.output<typeof leaf> & { steps?: RenderedStep[] };
