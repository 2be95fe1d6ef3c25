import { readFileSync } from "node:fs";
import { compact, nonEmpty, unique } from "../common/objects";
import type { Origin } from "../diagnostics/origin";
import { type Problem, reportInto } from "../diagnostics/problem";
import type { Data, DataMap } from "../expr/node";
import { lanesOf, type PipelineNode } from "../model/nodes";
import { DEFAULT_TARGET, defaultFile, type Pipeline } from "../model/pipeline";
import { flattenSteps } from "../model/step";
import { TARGET_TRAITS } from "../model/traits";
import { watchAllLanes } from "./all-green";
import type { Buildable, PipelineContext } from "./build-context";
import { whySupersedeIsIdle } from "./concurrency";
import { buildCommands, type CommandSettings } from "./commands";
import { costOf } from "./cost";
import { withPipefail } from "./defaults/pipefail";
import { checkOptions } from "./options/check";
import { has } from "./options/values";
import { type PipelineOptions, pipelineSchema } from "./pipeline-options";
import { inRepository } from "./repository";
import { buildSelection, startedByCommand } from "./selection";
import { dissolveLaneSets } from "./split/lane-set";
import { withUnchecked } from "./unchecked";

/** What a ready pipeline with unusable options comes to: its mistakes, and nothing to write. */
export function emptyPipeline(name: string, origin: Origin, mistakes: readonly string[]): Pipeline {
  return {
    name: String(name),
    origin,
    targets: [],
    files: {},
    triggers: [],
    nodes: [],
    problems: mistakes.map((message) => ({ severity: "error", message, origin })),
  };
}

export function buildPipeline(
  name: string,
  given: PipelineOptions & { readonly lanes: readonly Buildable[] },
  origin: Origin,
  mistakes: readonly string[],
  commands?: CommandSettings,
): Pipeline {
  const problems: Problem[] = [];
  const report = reportInto(problems);
  const complain = (message: string): void => report(origin, message);
  mistakes.forEach(complain);
  const { options } = checkOptions(pipelineSchema, given, `Pipeline "${name}"`, complain);
  const { imported = false, comment, comments, concurrency, env } = options;
  const targets = unique(options.targets ?? [DEFAULT_TARGET]);
  const traits = targets.map((target) => TARGET_TRAITS[target]);
  if (typeof name !== "string" || !/^\w[\w.-]{0,99}$/.test(name) || name === "runtime") {
    complain(
      `A pipeline's name becomes a file name, so it must be up to 100 letters, digits, ".", "-" and "_", and not "runtime"; got ${JSON.stringify(name)}. Put free text in title.`,
    );
  }
  if (imported && targets.length > 1)
    complain(`Pipeline "${name}" is imported, so it has one target. Remove imported to write it for both.`);
  if (traits.some(({ startsWithoutTrigger }) => !startsWithoutTrigger) && (given.on ?? []).length === 0)
    complain(`Pipeline "${name}" has no trigger. Give it one, such as on: [pullRequest()].`);
  // An imported file may only set variables.
  if (options.lanes?.length === 0 && !(imported && traits.some(({ takesEmptyFile }) => takesEmptyFile)))
    complain(`Pipeline "${name}": lanes must be at least 1 long; got [].`);

  // One wrong entry must not hide the mistakes in the other lanes.
  const lanes = Array.isArray(given.lanes) ? given.lanes.filter((node) => has(node, "$build")) : [];
  const triggers = (options.on ?? []).flatMap((trigger) => trigger.$trigger(report, imported) ?? []);
  const permissions = options.permissions ?? (imported ? undefined : { contents: "read" as const });
  const built: PipelineNode[] = [];
  const attachments: Record<string, string> = {};
  const helpers = new Set<string | undefined>();
  const context: PipelineContext = {
    name,
    targets,
    triggers,
    permissions,
    env: env ?? {},
    externalKeys: options.externalKeys ?? [],
    runDefaults: options.github?.defaults?.run,
    imported,
    commanded: (options.selection ?? commands) && startedByCommand(options.selection ?? {}),
    prefix: commands?.prefix,
    forks: options.forks,
    agents: options.buildkite?.agents as Data | undefined,
    report,
    addHelper(node) {
      if (helpers.has(node.id)) return;
      helpers.add(node.id);
      built.push(node.$build(context));
    },
    attach(file, text) {
      attachments[file] = text;
      return `.lanewright/${name}/${file}`;
    },
    readFile: (path) => readFileSync(inRepository(path), "utf8"),
    uploadersOf: (wanted) =>
      lanes.flatMap((node) => node.$uploads?.() ?? []).filter(({ artifact }) => artifact === wanted),
  };
  for (const node of lanes) built.push(node.$build(context));
  const { nodes, others: linkedTriggers } = dissolveLaneSets(built, triggers);
  const cost = costOf(options.cost, context, complain);
  if (imported) refuseWhatNeedsLowering(nodes, cost, complain);
  if (imported && concurrency && "intent" in concurrency && concurrency.intent === "supersede")
    complain(
      "supersede() changes triggers and conditions, and an imported pipeline keeps its own. Remove imported to use it.",
    );
  if (options.externalKeys && options.selection)
    complain(`Pipeline "${name}": selection has to see every step that another waits for. Remove it, or externalKeys.`);
  // With no trigger, a Buildkite pipeline takes every build.
  if (concurrency && "intent" in concurrency && concurrency.intent === "supersede" && triggers.length > 0) {
    const idle = whySupersedeIsIdle(concurrency.except, triggers);
    if (idle) report(origin, `Pipeline "${name}": ${idle}`, "warning");
  }

  const watched = watchAllLanes(nodes, context);
  const commanded =
    commands &&
    buildCommands(commands, nodes, watched, { ...context, title: options.title }, (text) =>
      complain(`Pipeline "${name}" ${text}`),
    );
  if (commanded && !commanded.holdsLanes && !options.selection)
    complain(`Pipeline "${name}" is commanded by ${commanded.prefix}, which it can obey only with selection: {}.`);

  // Naming bash makes GitHub run it with pipefail, which its unnamed default lacks.
  const github = imported
    ? options.github
    : { ...options.github, defaults: { run: { shell: "bash", ...options.github?.defaults?.run } } };
  return Object.freeze(
    compact({
      name: String(name),
      origin,
      comment,
      comments,
      title: options.title ?? (imported ? undefined : name),
      targets,
      files: Object.fromEntries(
        targets.map((target) => [target, options.files?.[target] ?? defaultFile(name, target)]),
      ),
      imported: imported || undefined,
      triggers: linkedTriggers,
      concurrency,
      permissions,
      env,
      nodes: withPipefail({ nodes: watched, github: github as DataMap | undefined }, options.pipefail),
      selection: buildSelection(options.selection, nodes, origin, context),
      commands: commanded,
      cost,
      externalKeys: options.externalKeys,
      github: withUnchecked(github, context, complain),
      buildkite: withUnchecked(options.buildkite, context, complain),
      attachments: nonEmpty(attachments),
      problems,
    }),
  );
}

function refuseWhatNeedsLowering(
  nodes: readonly PipelineNode[],
  cost: Pipeline["cost"],
  complain: (message: string) => void,
): void {
  const retries = lanesOf(nodes).some(
    ({ lostRunnerAttempts, steps }) => lostRunnerAttempts ?? flattenSteps(steps).some((step) => "retry" in step),
  );
  if (cost || retries)
    complain(`${cost ? "cost" : "retry"} adds steps, and an imported pipeline gets none. Remove imported to use it.`);
}
