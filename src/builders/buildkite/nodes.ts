import * as z from "zod";
import { compact } from "../../common/objects";
import { Origin } from "../../diagnostics/origin";
import type { DataMap } from "../../expr/node";
import type { Given } from "../../expr/typed";
import { type BuildkiteStep, type Group as GroupNode, keyOf } from "../../model/nodes";
import type { Buildable, PipelineContext } from "../build-context";
import { idsOf } from "../job";
import { checkOptions, optionsOf, type ValuesOf } from "../options/check";
import * as is from "../options/values";
import { withUnchecked } from "../unchecked";
import { type BuildkiteKeys, KEYS_BY_KIND, type StepKind } from "./keys";
import { guardedIfFollowingUnseen, laneLike, withSafeguards } from "./safeguards";

const ordering = {
  /** Lanes and steps to wait for. */
  needs: is.needs,
  /** Decided at upload. */
  when: is.condition,
};

const commandOnly = {
  ...laneLike,
  /** Whether it fails when a command before a `|` does. The default is the pipeline's `pipefail`, and otherwise no. */
  pipefail: z.boolean(),
};

/** Options of one of Buildkite's own steps: its keys as Buildkite spells them, with `needs` and `when` as on a lane. */
export type BuildkiteStepOptions<Of extends StepKind> = is.TargetOptions &
  BuildkiteKeys<Of> &
  ValuesOf<typeof ordering> &
  (Of extends "command" ? ValuesOf<typeof commandOnly> : unknown);

/** Lanes and steps in order. Lists may nest, and `false` leaves one out. */
export type Lanes = readonly (Buildable | Lanes | false)[];

/** Lanes that Buildkite shows under one heading. */
export interface Group extends Buildable {
  /** @internal */
  readonly $regroup: (change: (nodes: readonly Buildable[]) => readonly Buildable[]) => Group;
}

/**
 * Shows lanes under one heading on Buildkite. On GitHub they are ordinary jobs, with the group's `needs` and `when`.
 * @example
 * const runsOn = runner.selfHosted("lab");
 * group("Tests", [lane("unit", { runsOn, steps: [sh`make unit`] }), lane("docs", { runsOn, steps: [sh`make docs`] })]);
 */
export function group(
  label: Given<string, never> | null | undefined,
  lanes: Lanes,
  options: BuildkiteStepOptions<"group"> = {},
): Group {
  return groupOf(declare("group", { group: label, ...options }), flattenLanes(lanes), new Origin());
}

export function buildkiteStep<Of extends BuildkiteStep["kind"]>(
  kind: Of,
  options: BuildkiteStepOptions<Of>,
): Buildable {
  return declare(kind, options);
}

export function flattenLanes(lanes: Lanes): Buildable[] {
  return Array.isArray(lanes)
    ? ((lanes as unknown[]).flat(Infinity).filter((node) => node !== false) as Buildable[])
    : (lanes as Buildable[]);
}

const lanesSchema = is.nonEmptyList(is.builtBy<Buildable>("$build", "a lane itself, not its id"));

function groupOf(heading: Buildable, nodes: readonly Buildable[], origin: Origin): Group {
  return Object.freeze({
    id: heading.id,
    $regroup: (change) => groupOf(heading, change(nodes), origin),
    $uploads: () =>
      Array.isArray(nodes) ? nodes.flatMap((node: Buildable | undefined) => node?.$uploads?.() ?? []) : [],
    $build(pipeline: PipelineContext): GroupNode {
      const { usable } = checkOptions(lanesSchema, nodes, "A group's lanes", (message) =>
        pipeline.report(origin, message),
      );
      return {
        ...(heading.$build(pipeline) as GroupNode),
        nodes: usable ? nodes.map((node) => node.$build(pipeline)) : [],
      };
    },
  } satisfies Group);
}

/** Buildkite cannot tell what a step is that has none of these. */
const WORK_KEYS = ["command", "commands", "script", "plugins", "type"];

const schemas: Partial<Record<StepKind, z.ZodType>> = {};

function declare(
  kind: StepKind,
  given: (BuildkiteStepOptions<"wait"> | BuildkiteStepOptions<"group">) & ValuesOf<typeof commandOnly>,
): Buildable {
  const origin = new Origin();
  const id = typeof given?.key === "string" ? given.key : undefined;
  return Object.freeze({
    id,
    $build(pipeline: PipelineContext) {
      const report = (message: string): void => pipeline.report(origin, message);
      const schema = (schemas[kind] ??= optionsOf({
        ...KEYS_BY_KIND[kind],
        ...is.targeted,
        ...ordering,
        ...(kind === "command" && commandOnly),
      }));
      const { comment, comments, only, needs, when, key, pipefail, ...rest } = checkOptions(
        schema,
        given,
        `A ${kind} step`,
        report,
      ).options;
      const { runsOn, forks, gpuCheck, paths, optional, ...attributes } = rest;
      if (when !== undefined && attributes.if !== undefined) report(`A ${kind} step has both when and if. Keep one.`);
      if (needs && attributes.depends_on !== undefined)
        report(`A ${kind} step has both needs and depends_on. Keep one.`);
      if (kind !== "command" && given?.[kind as never] === undefined && !pipeline.imported)
        report(`A ${kind} step lacks its first argument. Give it one.`);
      const own = compact({
        key: id === undefined ? key : undefined,
        ...withUnchecked(attributes, pipeline, report),
      }) as DataMap;
      if (kind === "command" && WORK_KEYS.every((name) => own[name] === undefined))
        report("A command step needs a command or plugins. Give it one of them.");
      const written = compact({
        kind,
        id,
        origin,
        comment,
        comments,
        only,
        needs: idsOf(needs, report),
        when: is.conditionOf(when),
        pipefail,
        attributes: own,
      }) as BuildkiteStep;
      const step = pipeline.imported ? written : withPlainKey(written);
      if (kind === "trigger") return guardedIfFollowingUnseen(step, undefined, pipeline);
      return kind === "command" ? withSafeguards(step, { runsOn, forks, gpuCheck, paths, optional }, pipeline) : step;
    },
  });
}

/** Lowering gives a key to each step that has none, which would then have two. */
function withPlainKey(step: BuildkiteStep): BuildkiteStep {
  const id = keyOf(step);
  if (id === step.id) return step;
  return { ...step, id, attributes: compact({ ...step.attributes, id: undefined, identifier: undefined }) };
}
