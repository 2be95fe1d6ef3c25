import * as z from "zod";
import type { FromSecret, Given, Scalar } from "../expr/typed";
import type { Target } from "../model/declared";
import type { Permissions } from "../model/pipeline";
import { type BuildkitePipelineKeys, pipelineKeysSchema } from "./buildkite/keys";
import type { Lanes } from "./buildkite/nodes";
import { type ConcurrencyOptions, concurrencySchema } from "./concurrency";
import { type CostOptions, costSchema } from "./cost";
import { defaultsSchema, needsSchema } from "./lane-options";
import { optionsOf } from "./options/check";
import type { CommentOptions } from "./options/common";
import * as is from "./options/values";
import { type SelectionOptions, selectionSchema } from "./selection";
import type { Trigger } from "./triggers";

/** The keys of a GitHub workflow that have no portable option. */
export interface GithubWorkflowKeys {
  /** The title of each run. */
  readonly "run-name"?: Given<string, never>;
  /** What the workflow is for. */
  readonly description?: string;
  /** Defaults for every script. */
  readonly defaults?: { readonly run?: { readonly shell?: string; readonly "working-directory"?: string } };
}

/** Options of a pipeline. */
export interface PipelineOptions<On extends Trigger = Trigger> extends CommentOptions {
  /** What starts it. A pipeline for Buildkite alone may have none, and then runs for every build. */
  readonly on?: readonly On[];
  /** What it runs. */
  readonly lanes: Lanes;
  /** The services to write it for. The default is GitHub alone. */
  readonly targets?: readonly Target[];
  /** The name that GitHub shows. The default is the pipeline's name. */
  readonly title?: string;
  /** Usually `supersede()`. */
  readonly concurrency?: ConcurrencyOptions<never>;
  /** What GitHub's token may do. The default is to read the repository. */
  readonly permissions?: Permissions;
  /** Variables for every lane. */
  readonly env?: Readonly<Record<string, Scalar<FromSecret>>>;
  /** On Buildkite, a first step chooses the lanes: by their `paths`, and as the comments of `ciCommands` ask. `{}` turns it on. */
  readonly selection?: SelectionOptions;
  /** Puts each lane's queue time and GPU-minutes in the run's summary, from a last lane that cannot fail the run. */
  readonly cost?: boolean | CostOptions;
  /** Where to write it, from the repository's root, in place of `.github/workflows/NAME.yml` and `.buildkite/NAME.yml`. */
  readonly files?: Readonly<Partial<Record<Target, string>>>;
  /** Adds no default and infers nothing, for one target. `forks` and `runner.gpu` still bring their safeguards. `lanewright import` sets it. */
  readonly imported?: boolean;
  /** GitHub's other keys. */
  readonly github?: GithubWorkflowKeys;
  /** Buildkite's keys. */
  readonly buildkite?: BuildkitePipelineKeys;
}

const staysInside = (path: string): boolean => !/^\/|\\|(^|\/)\.{0,2}\//.test(path);

export const pipelineSchema = optionsOf<PipelineOptions>(
  {
    ...is.declared,
    on: z.array(is.builtBy("$trigger", "a trigger, such as push() or pullRequest()")),
    lanes: needsSchema,
    targets: z.array(is.target).min(1),
    title: z.string(),
    concurrency: concurrencySchema,
    permissions: is.permissions,
    env: is.environment,
    selection: selectionSchema,
    cost: costSchema,
    files: optionsOf({
      github: z.string().regex(/^\.github\/workflows\/[^/\\]+\.ya?ml$/, "a .yml file in .github/workflows/"),
      buildkite: z
        .string()
        .refine((path) => /\.ya?ml$/.test(path) && staysInside(path), "a .yml file inside the repository"),
    }),
    imported: z.boolean(),
    github: optionsOf<GithubWorkflowKeys>({
      "run-name": is.textValue,
      description: z.string(),
      defaults: defaultsSchema,
    }),
    buildkite: pipelineKeysSchema,
  },
  "lanes",
);
