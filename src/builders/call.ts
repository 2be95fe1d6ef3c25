import * as z from "zod";
import { compact, nonEmpty } from "../common/objects";
import { Origin } from "../diagnostics/origin";
import { didYouMean } from "../common/suggest";
import type { FromMatrix, FromSecret, Given, Scalar } from "../expr/typed";
import { asksAboutDrafts, labelsAskedFor } from "../model/labels";
import type * as model from "../model/lane";
import { lanesOf } from "../model/nodes";
import { type PermissionScopes, scopesOf } from "../model/permissions";
import type { Pipeline as PipelineModel } from "../model/pipeline";
import { type Input, isPullRequestTrigger, pathFilterOf, type Trigger } from "../model/trigger";
import type { PipelineContext } from "./build-context";
import { permissionsFor } from "./build-lane";
import type { InputSpec } from "./inputs";
import { buildJob, type Job, jobHandle, resolveOptions } from "./job";
import { type JobOptions, jobShape, type PerCell } from "./lane-options";
import type { MatrixOption } from "./matrix";
import { checkOptions, optionsOf } from "./options/check";
import * as is from "./options/values";
import type { Pipeline } from "./pipeline";
import { RELAY_PERMISSIONS } from "../runtime/verdict/spec";
import { splitReference } from "../steps/action";

type Secret = Given<string, FromSecret | FromMatrix>;
type Needed<Inputs> = {
  [Name in keyof Inputs]: Inputs[Name] extends InputSpec<unknown, true> ? Name : never;
}[keyof Inputs];
type ValueFor<Spec> = Spec extends InputSpec<infer Type> ? Given<Type, FromMatrix> : never;
type Arguments<Inputs> = { readonly [Name in keyof Inputs]?: ValueFor<Inputs[Name]> } & {
  readonly [Name in Needed<Inputs>]: ValueFor<Inputs[Name]>;
};

/** What a reusable workflow takes and gives. */
export interface Signature {
  /** Its inputs, by name. */
  readonly inputs: unknown;
  /** Its secrets, by name. */
  readonly secrets: unknown;
  /** The names of its outputs. */
  readonly outputs: string;
}

/** Options of a lane that calls a reusable workflow. */
export interface CallOptions<Matrix, With, Secrets> extends JobOptions<Matrix> {
  /** Its inputs. */
  readonly with?: PerCell<With, Matrix>;
  /** Its secrets. "inherit" hands over every secret of the repository. */
  readonly secrets?: PerCell<Secrets | "inherit", Matrix>;
}

/**
 * A lane that runs another of your pipelines, which has a `reusable()` trigger. GitHub only.
 * @example
 * const call = reusable({ inputs: { model: input.string({ required: true }) } });
 * const run = lane("run", { runsOn: runner.selfHosted("lab"), steps: [sh`./evaluate ${call.inputs.model}`] });
 * const evaluate = pipeline("evaluate", { on: [call], lanes: [run] });
 * callPipeline("evaluate-small", evaluate, { with: { model: "small" } });
 */
export function callPipeline<Callee extends Signature, const Matrix extends MatrixOption | undefined = undefined>(
  id: string,
  callee: Pipeline<Callee>,
  options: CallOptions<
    Matrix,
    Arguments<Callee["inputs"]>,
    { readonly [Name in keyof Callee["secrets"]]?: Secret }
  > = {},
): Job<Callee["outputs"]> {
  return declare(id, options, (call, report) => {
    const called = callee?.model;
    const trigger = called?.triggers.find(({ event }) => event === "workflow_call");
    if (!trigger || !called.files.github) {
      report("callPipeline() takes a GitHub pipeline that has a reusable() trigger.");
      return undefined;
    }
    mismatches(call, trigger, `Pipeline "${called.name}"`).forEach(report);
    return {
      uses: `./${called.files.github}`,
      outputs: Object.keys(trigger.outputs ?? {}),
      permissions: permissionsOf(called),
      asksAbout: { labels: labelsAskedFor(called.nodes), drafts: asksAboutDrafts(called.nodes) },
    };
  });
}

/**
 * A lane that runs any reusable workflow. Synth checks its inputs only if the config makes that workflow. Name the outputs that you read. GitHub only.
 * @example
 * callWorkflow("deploy", "acme/shared/.github/workflows/deploy.yml@v1", { with: { replicas: 2 }, outputs: ["url"] });
 */
export function callWorkflow<
  const Outputs extends string = never,
  const Matrix extends MatrixOption | undefined = undefined,
>(
  id: string,
  uses: string,
  options: CallOptions<Matrix, Readonly<Record<string, Scalar<FromMatrix>>>, Readonly<Record<string, Secret>>> & {
    readonly outputs?: readonly Outputs[];
  } = {},
): Job<Outputs> {
  const { outputs, ...rest } = options;
  return declare(id, rest, (_, report) => {
    if (typeof uses === "string") return { ...splitReference(uses), outputs };
    report('callWorkflow() takes a reference such as "owner/name/.github/workflows/file.yml@commit".');
    return undefined;
  });
}

type Handed = Pick<model.WorkflowCall, "with" | "secrets">;
type Callee = Pick<model.WorkflowCall, "asksAbout" | "uses" | "tag" | "outputs"> & {
  readonly permissions?: readonly PermissionScopes[];
};

const schema = optionsOf({
  ...jobShape,
  with: is.environment,
  secrets: z.union([z.literal("inherit"), is.environment]),
});

export function declare<Outputs extends string>(
  id: string,
  given: object,
  find: (call: Handed, report: (message: string) => void) => Callee | undefined,
): Job<Outputs> {
  const origin = new Origin();
  const resolved = resolveOptions(given) as Handed;
  return Object.freeze({
    ...jobHandle<Outputs>(id),
    $build(pipeline: PipelineContext): model.Lane {
      const report = (message: string): void => pipeline.report(origin, message);
      const { options } = checkOptions(schema, resolved, `Lane "${id}"`, report);
      const handed = { with: nonEmpty(options.with), secrets: options.secrets };
      const { permissions = [], ...callee } = find(handed, report) ?? { uses: "" };
      const lane = buildJob(id, options as object, origin, pipeline);
      return Object.freeze(
        compact({
          ...lane,
          permissions: permissionsFor(lane, permissions, pipeline),
          call: compact({ ...callee, ...handed }),
        }),
      );
    },
  });
}

export function mismatches(
  call: Handed,
  { inputs = {}, secrets = {} }: Pick<Trigger, "inputs" | "secrets">,
  callee: string,
): string[] {
  const check = (kind: string, given: object, known: Readonly<Record<string, Input>>): string[] => [
    ...Object.keys(given).flatMap((name) =>
      name in known ? [] : [`${callee} has no ${kind} "${name}".${didYouMean(name, Object.keys(known))}`],
    ),
    ...Object.entries(known).flatMap(([name, spec]) =>
      spec.required && spec.default === undefined && !(name in given) ? [`${callee} needs the ${kind} "${name}".`] : [],
    ),
  ];
  const wrongTypes = Object.entries(call.with ?? {}).flatMap(([name, value]) => {
    const type = inputs[name]?.type;
    return type && typeof value !== "object" && typeof value !== type
      ? [`${callee} takes a ${type} for "${name}"; got ${JSON.stringify(value)}.`]
      : [];
  });
  return [
    ...check("input", call.with ?? {}, inputs),
    ...wrongTypes,
    ...(call.secrets === "inherit" ? [] : check("secret", call.secrets ?? {}, secrets)),
  ];
}

/** GitHub refuses a call whose workflow asks for more than the calling job has. */
function permissionsOf(called: PipelineModel): PermissionScopes[] {
  const lanes = lanesOf(called.nodes);
  const declared = [called, ...lanes].flatMap(({ permissions }) => (permissions ? [scopesOf(permissions)] : []));
  // The jobs that lowering adds for these read the workflow's runs.
  const readsRuns = called.cost || lanes.some(({ paths }) => paths) || called.triggers.some(pathFilterOf);
  // So does the job that relays a verdict, although it runs only for the workflow's own pull requests.
  const relays = lanes.some(({ role }) => role === "all-green") && called.triggers.some(isPullRequestTrigger);
  if (relays) return [...declared, RELAY_PERMISSIONS];
  return readsRuns ? [...declared, { actions: "read", contents: "read" }] : declared;
}
