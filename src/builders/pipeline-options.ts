import * as z from "zod";
import type { FromSecret } from "../expr/typed";
import { pipelineKeysSchema } from "./buildkite/keys";
import type { Lanes } from "./buildkite/nodes";
import { concurrencySchema } from "./concurrency";
import { costSchema } from "./cost";
import { defaultsSchema, forksSchema } from "./lane-options";
import { optionsOf, type Schema, type OptionsOf, type ValuesOf } from "./options/check";
import * as is from "./options/values";
import { selectionSchema } from "./selection";
import type { Trigger } from "./triggers";

const staysInside = (path: string): boolean => !/^\/|\\|(^|\/)\.{0,2}\//.test(path);

const githubSchema = optionsOf({
  /** The title of each run. */
  "run-name": is.textFrom<never>(),
  /** What the workflow is for. */
  description: z.string(),
  /** Defaults for every script. */
  defaults: defaultsSchema(z.string()),
});

/** The keys of a GitHub workflow that have no portable option. */
export interface GithubWorkflowKeys extends OptionsOf<typeof githubSchema> {}

const github: Schema<GithubWorkflowKeys> = githubSchema;
const lanes: Schema<Lanes> = is.needs;

const shape = {
  /** What it runs. */
  lanes,
  /** The services to write it for. The default is GitHub alone. */
  targets: is.targets,
  /** The name that GitHub shows. The default is the pipeline's name. */
  title: z.string(),
  /** Usually `supersede()`. */
  concurrency: concurrencySchema<never>(),
  /** What GitHub's token may do. The default is to read the repository. */
  permissions: is.permissions,
  /** What a fork gets on the lanes that do not say. With "fail" or a label, a job fails in place of those that are kept from it, even without `allGreen()`. */
  forks: z.union([z.literal("fail"), forksSchema]),
  /** Variables for every lane. */
  env: is.environmentFrom<FromSecret>(),
  /** On Buildkite, a first step chooses the lanes: by their `paths`, and as the comments of `ciCommands` ask. `{}` turns it on. */
  selection: selectionSchema,
  /** Puts each lane's queue time and GPU-minutes in the run's summary, from a last lane that cannot fail the run. */
  cost: costSchema,
  /** Where to write it, from the repository's root, in place of `.github/workflows/NAME.yml` and `.buildkite/NAME.yml`. */
  files: optionsOf({
    github: z.string().regex(/^\.github\/workflows\/[^/\\]+\.ya?ml$/, "a .yml file in .github/workflows/"),
    buildkite: z
      .string()
      .refine((path) => /\.ya?ml$/.test(path) && staysInside(path), "a .yml file inside the repository"),
  }),
  /** Adds no default and infers nothing, for one target. `forks` and `runner.gpu` still bring their safeguards. `lanewright import` sets it. */
  imported: z.boolean(),
  /** Gives pipefail to the scripts that would lack it: an imported pipeline's, and each `buildkite.command`. `lanewright import` sets it. */
  pipefail: z.literal(true),
  /** On Buildkite, the keys that its steps name in `depends_on` and that another upload brings into the build. */
  externalKeys: is.names,
  /** GitHub's other keys. */
  github,
  /** Buildkite's keys. */
  buildkite: pipelineKeysSchema,
};
export const pipelineSchema = optionsOf(
  {
    ...is.declared,
    on: is.list(is.builtBy<Trigger>("$trigger", "a trigger, such as push() or pullRequest()")),
    ...shape,
  },
  "lanes",
);

/** Options of a pipeline. */
export interface PipelineOptions extends ValuesOf<typeof is.declared>, ValuesOf<typeof shape, "lanes"> {
  /** What starts it. A pipeline for Buildkite alone may have none, and then runs for every build. */
  readonly on?: readonly Trigger[];
}
