import { isDeepStrictEqual } from "node:util";
import type * as z from "zod";
import { KEYS_BY_KIND, PIPELINE_KEYS } from "../../builders/buildkite/keys";
import { nonEmpty } from "../../common/objects";
import type { Data, DataMap } from "../../expr/node";
import { nodesIn } from "../../expr/walk";
import { acyclicTest, inOrder } from "../../model/in-order";
import { stricterByNeeds } from "../../model/needs-meaning";
import { allNodes, type BuildkiteStep, type Group } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import { tagsOf } from "../../model/step-work";
import {
  callCode,
  type Code,
  listCode,
  literalCode,
  objectCode,
  optional,
  type Properties,
  SPREAD,
} from "../code/literals";
import { type Module, repeatsAmong } from "../code/module";
import { BuildkiteWriter, isCollection } from "./values";

type Step = BuildkiteStep | Group;
type Schemas = Readonly<Record<string, z.ZodType>>;

/** A Buildkite pipeline's options. A step becomes a constant if another needs it, or if it repeats. */
export function writeBuildkitePipeline(pipeline: Pipeline, module: Module): Properties {
  const steps = allNodes(pipeline.nodes) as Step[];
  const repeats = repeatsAmong(partsOf(steps));
  const writer = new BuildkiteWriter(module, repeats);
  const byKey = new Map(steps.map((step) => [step.id, step]));
  const namedBy = (step: Step): Step[] => step.needs.flatMap((key) => byKey.get(key) ?? []);
  const membersOf = (step: Step): Step[] => (step.kind === "group" ? (step.nodes as Step[]) : []);
  const isAcyclic = acyclicTest((step: Step) => [...namedBy(step), ...membersOf(step)]);
  const stricter = stricterByNeeds(pipeline.nodes);
  // Keys in depends_on keep Buildkite's own meaning. They also serve for a cycle, which constants cannot form.
  const linksOf = (step: Step): Step[] => (namedBy(step).every(isAcyclic) && !stricter.has(step) ? namedBy(step) : []);
  const needed = new Set(steps.flatMap(linksOf));

  const write = inOrder<Step, Code>({
    needsOf: (step) => [...linksOf(step), ...membersOf(step)],
    meanwhile: () => "",
    work(step): Code {
      const code = writeCall(step);
      const isNamed = needed.has(step) || (step.kind !== "wait" && repeats(step));
      const { label } = step.attributes;
      const hint = step.id ?? (typeof label === "string" ? label : "shared step");
      return module[isNamed ? "declare" : "offer"](code, "step", hint);
    },
  });

  function writeCall(step: Step): Code {
    const { kind, attributes } = step;
    const schemas: Schemas = KEYS_BY_KIND[kind];
    const links = linksOf(step);
    const when = step.when && writer.condition(step.when);
    const hasHeading =
      kind !== "command" && (attributes[kind] === undefined || isChecked(schemas, kind, attributes[kind]));
    const heading = (hasHeading && optional(attributes[kind], (value) => writer.data(value, kind))) || "undefined";
    const { label, name, ...others } = attributes;
    const queue = kind === "command" ? queueOf(attributes.agents ?? pipeline.buildkite?.agents) : undefined;
    // The builder writes agents as a map, and leaves out those that are the pipeline's own.
    const keepsAgents =
      !isDeepStrictEqual(queue, attributes.agents) || isDeepStrictEqual(queue, tagsOf(pipeline.buildkite?.agents));
    const options = objectCode(
      [
        ...writeKeys({ label, name }, schemas, writer),
        ...module.comments(step),
        ["key", optional(step.id)],
        ["runsOn", optional(queue, (one) => writeQueue(one, module))],
        ["needs", links.length > 0 ? listCode(links.map(write)) : undefined],
        ["depends_on", step.needs.length > links.length ? literalCode(step.needs) : undefined],
        ["when", when],
        ["pipefail", step.kind === "command" ? optional(step.pipefail) : undefined],
        ["if", step.when && when === undefined ? writer.conditionAsText(step.when) : undefined],
        ["wait", kind === "wait" && heading !== "null" ? heading : undefined],
        ...writeKeys(
          { ...others, ...(!keepsAgents && { agents: undefined }), ...(hasHeading && { [kind]: undefined }) },
          schemas,
          writer,
        ),
      ],
      kind === "command",
    );
    if (kind === "group") return callCode(module.use("group"), heading, listCode(membersOf(step).map(write)), options);
    const builder = `${module.use("buildkite")}.${kind}`;
    if (kind === "wait") return callCode(builder, options);
    // These two take their options even if there are none.
    if (kind === "command") return `${builder}(${options})`;
    if (kind === "input") return `${builder}(${heading}, ${options})`;
    return callCode(builder, heading, options);
  }

  const lanes = listCode((pipeline.nodes as Step[]).map(write));
  return [
    ["targets", '["buildkite"]'],
    ["buildkite", optional(pipeline.buildkite, (keys) => objectCode(writeKeys(keys, PIPELINE_KEYS, writer)))],
    ["lanes", lanes],
  ];
}

/** A step's `agents` as a map, if they are plain values with a queue among them. */
function queueOf(agents: Data | undefined): DataMap | undefined {
  const tags = tagsOf(agents);
  const isPlain = (value: unknown): boolean => typeof value !== "object" && /^[\w.:/-]+$/.test(String(value));
  const isNamed = Object.entries(tags).every(([tag, value]) => isPlain(tag) && value !== undefined && isPlain(value));
  return typeof tags.queue === "string" && isNamed ? tags : undefined;
}

/** A constant, so that its owner can say in one place what the queue is. */
function writeQueue({ queue, ...tags }: DataMap, module: Module): Code {
  const options = objectCode([["agents", optional(nonEmpty(tags))]]);
  return module.declare(
    callCode(`${module.use("runner")}.queue`, literalCode(queue), options),
    "runner",
    String(queue),
  );
}

function writeKeys(keys: DataMap, schemas: Schemas, writer: BuildkiteWriter): Properties {
  const entries = Object.entries(keys).filter((entry): entry is [string, Data] => entry[1] !== undefined);
  const checked = entries.filter(([key, data]) => isChecked(schemas, key, data));
  const others = entries.filter((entry) => !checked.includes(entry));
  const write = (some: typeof entries): Properties => some.map(([key, data]) => [key, writer.setting(data, key)]);
  return [
    ...write(checked),
    [SPREAD, others.length > 0 ? `${writer.module.use("unchecked")}(${objectCode(write(others))})` : undefined],
  ];
}

function isChecked(schemas: Schemas, key: string, data: Data): boolean {
  return Object.hasOwn(schemas, key) && schemas[key]!.safeParse(data).success;
}

/** All that could get a constant. */
function partsOf(steps: readonly Step[]): unknown[] {
  return steps.flatMap((step) => {
    const { command: _command, commands: _commands, ...settings } = step.attributes;
    const plugins = Array.isArray(settings.plugins) ? settings.plugins : [];
    const variables = nodesIn([settings, step.when]).filter(({ kind }) => kind === "upload-variable");
    return [step, ...Object.values(step.attributes).filter(isCollection), ...plugins, ...variables];
  });
}
