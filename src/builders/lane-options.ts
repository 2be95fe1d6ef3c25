import * as z from "zod";
import type { Duration } from "../common/duration";
import type { Context, FromMatrix, FromRunner, FromSecret, Given, Scalar, Source, Typed } from "../expr/typed";
import type { Permissions } from "../model/pipeline";
import type { Buildable } from "./build-context";
import { type BuildkiteCommandKeys, commandKeysSchema } from "./buildkite/keys";
import { type ConcurrencyOptions, concurrencySchema } from "./concurrency";
import { type CellOf, type CheckedMatrix, matrixSchema } from "./matrix";
import { optionsOf, type ShapeOf } from "./options/check";
import type { TargetOptions } from "./options/common";
import * as is from "./options/values";
import { type LaneRetryOptions, laneRetrySchema } from "./retry";
import type { RunsOn } from "./runner";
import type { Steps } from "./steps/step";

/** What a lane's functions are given. */
export interface LaneScope<Matrix> {
  /** The values of this job's cell. */
  readonly matrix: Context<CellOf<Matrix>, FromMatrix>;
}

/** A value, or a function that makes it from the matrix. */
export type PerCell<Value, Matrix> = Value | ((scope: LaneScope<NoInfer<Matrix>>) => Value);

/** Options that a lane shares with a call of a reusable workflow. */
export interface JobOptions<Matrix> extends TargetOptions {
  /** Shown in place of its id. */
  readonly name?: PerCell<Given<string, FromMatrix>, Matrix>;
  /** Lanes to wait for. One whose outputs or artifacts this lane uses need not be listed. */
  readonly needs?: readonly Buildable[];
  /** It runs only if this holds and, unless this calls `always()` or `failure()`, all that it needs succeeded. */
  readonly when?: boolean | Typed;
  /** It runs only if a changed file matches, by GitHub's pattern rules. If the changes cannot be determined, it runs. */
  readonly paths?: readonly string[];
  /** It runs only in a nightly build, or when a person unblocks it. Buildkite only; the pipeline needs `selection`. */
  readonly optional?: boolean;
  /** One job for each combination. */
  readonly matrix?: Matrix & CheckedMatrix<Matrix>;
  /** Whether one failed cell cancels the others. GitHub's default is true; Buildkite's cells always finish. */
  readonly failFast?: Given<boolean, never>;
  /** How many cells run at once. */
  readonly maxParallel?: Given<number, never>;
  /** What GitHub's token may do, in place of the pipeline's. Steps add what they need. */
  readonly permissions?: Permissions;
  /** Usually `queue("name")`. */
  readonly concurrency?: PerCell<ConcurrencyOptions, Matrix>;
}

/** A container that a lane's steps run in. */
export interface ContainerOptions {
  /** The image. */
  readonly image: Given<string, FromMatrix>;
  /** Variables inside it. */
  readonly env?: Readonly<Record<string, Scalar>>;
  /** Ports to publish. */
  readonly ports?: readonly Scalar<FromMatrix>[];
  /** Mounts, as `source:destination`. */
  readonly volumes?: readonly Given<string, FromMatrix>[];
  /** Further flags for `docker create`. GitHub only. */
  readonly options?: Given<string, FromMatrix>;
  /** For a private registry. GitHub only. */
  readonly credentials?: { readonly username: Given<string>; readonly password: Given<string> };
}

/** A container that runs beside a lane. */
export interface ServiceOptions extends ContainerOptions {
  /** In place of the image's. */
  readonly entrypoint?: Given<string, FromMatrix>;
  /** In place of the image's. */
  readonly command?: Given<string, FromMatrix>;
}

/** The keys of a GitHub job that have no portable option. */
export interface GithubJobKeys {
  /** The deployment environment. */
  readonly environment?:
    | Given<string, FromMatrix>
    | {
        readonly name: Given<string, FromMatrix>;
        readonly url?: Given<string, FromMatrix | FromRunner>;
        readonly deployment?: Given<boolean, FromMatrix>;
      };
  /** Defaults for its scripts. */
  readonly defaults?: {
    readonly run?: {
      readonly shell?: Given<string, Exclude<Source, FromSecret>>;
      readonly "working-directory"?: Given<string, Exclude<Source, FromSecret>>;
    };
  };
  /** How long it may take to end after a cancel. */
  readonly "cancel-timeout-minutes"?: Given<number, FromMatrix>;
  /** Saves the runner as a custom image. */
  readonly snapshot?:
    | Given<string, FromMatrix>
    | { readonly "image-name": string; readonly version?: string; readonly if?: Typed<unknown, FromMatrix> };
}

/** What a fork's pull request gets where a lane would take a self-hosted runner. */
export type ForkPolicy =
  /** Adding this label approves the commit that it is put on, and no later one. */
  | { readonly label: string }
  /** The lane is skipped, and the all-green lane does not mind. */
  | "skip"
  /** Anyone who can open a pull request can run code on the runner. */
  | "allow";

/** Options of a lane. */
export interface LaneOptions<Matrix = undefined, Outputs extends string = never> extends JobOptions<Matrix> {
  /** A runner, or `first.orElse(second, { when })`. */
  readonly runsOn: PerCell<RunsOn, Matrix>;
  /** What it does. */
  readonly steps: PerCell<Steps, Matrix>;
  /** It fails after this long. The default on a self-hosted runner is one hour. */
  readonly timeout?: PerCell<Duration | Typed<unknown, FromMatrix>, Matrix>;
  /** Its failure does not fail the run. */
  readonly continueOnError?: PerCell<Given<boolean, FromMatrix>, Matrix>;
  /** Which failures get another attempt, such as `{ lostRunner: true, exitCodes: [75] }`. By default none does. */
  readonly retry?: LaneRetryOptions | false;
  /** Variables for all of its steps. */
  readonly env?: PerCell<Readonly<Record<string, Scalar<FromMatrix | FromSecret>>>, Matrix>;
  /** Values for later lanes. */
  readonly outputs?: PerCell<Readonly<Record<Outputs, Scalar<FromMatrix | FromRunner>>>, Matrix>;
  /** Runs its steps in a container. */
  readonly container?: PerCell<Given<string, FromMatrix> | ContainerOptions, Matrix>;
  /** Containers that run beside it. GitHub only. */
  readonly services?: PerCell<Readonly<Record<string, Given<string, FromMatrix> | ServiceOptions>>, Matrix>;
  /** By default a fork takes the hosted fallback. Without one the lane is skipped, and the all-green lane fails. */
  readonly forks?: ForkPolicy;
  /** How a lane on GPUs proves them before its first step. `false` is for a runner whose GPUs only containers or pods can see. */
  readonly gpuCheck?:
    | false
    | {
        /** How long busy GPUs get to become free. */ readonly wait?: Duration;
        /** How much memory a free GPU may have in use. */ readonly maxUsedMib?: number;
      };
  /** GitHub's other keys. */
  readonly github?: PerCell<GithubJobKeys, Matrix>;
  /** Buildkite's keys. They win over the ones that synth derives. */
  readonly buildkite?: PerCell<BuildkiteCommandKeys, Matrix>;
}

/** Options once their functions have been called. */
export type Resolved<Options> = {
  readonly [Key in keyof Options]: Exclude<Options[Key], (...args: never[]) => unknown>;
};

export const needsSchema = z.array(is.builtBy("$build", "a lane itself, not its id"));

export const jobShape: ShapeOf<JobOptions<unknown>> = {
  ...is.targeted,
  name: is.textValue,
  needs: needsSchema,
  when: is.condition,
  paths: is.names,
  optional: z.boolean(),
  matrix: matrixSchema,
  failFast: is.flag,
  maxParallel: is.count,
  permissions: is.permissions,
  concurrency: concurrencySchema,
};

const containerShape: ShapeOf<ContainerOptions> = {
  image: is.textValue,
  env: is.environment,
  ports: z.array(is.scalar),
  volumes: z.array(is.textValue),
  options: is.textValue,
  credentials: optionsOf({ username: is.textValue, password: is.textValue }),
};

export const defaultsSchema = optionsOf({ run: optionsOf({ shell: is.textValue, "working-directory": is.textValue }) });

export const laneSchema = optionsOf<LaneOptions>(
  {
    ...jobShape,
    runsOn: is.builtBy("$choose", 'a runner, such as runner.hosted("ubuntu-24.04")'),
    steps: z.array(is.builtBy("$step", "a step, such as sh`make test`")).min(1),
    timeout: is.timeout,
    continueOnError: is.flag,
    retry: laneRetrySchema,
    env: is.environment,
    outputs: z.record(is.identifier, is.scalar),
    container: z.union([is.textValue, optionsOf(containerShape, "image")]),
    services: z.record(
      is.name,
      z.union([
        is.textValue,
        optionsOf({ ...containerShape, entrypoint: is.textValue, command: is.textValue }, "image"),
      ]),
    ),
    forks: z.union([z.enum(["skip", "allow"]), optionsOf({ label: is.name }, "label")]),
    gpuCheck: z.union([z.literal(false), optionsOf({ wait: is.duration, maxUsedMib: z.int().min(0) })]),
    github: optionsOf<GithubJobKeys>({
      environment: is.data,
      defaults: defaultsSchema,
      "cancel-timeout-minutes": is.count,
      snapshot: is.data,
    }),
    buildkite: commandKeysSchema,
  },
  "runsOn",
  "steps",
);
