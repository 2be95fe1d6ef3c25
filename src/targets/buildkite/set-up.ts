import { toMilliseconds } from "../../common/duration";
import { equals, variable } from "../../expr/buildkite/facts";
import { printBuildkite } from "../../expr/buildkite/print";
import { inputVariable } from "../../expr/buildkite/translate";
import { allOf, anyOf, knownTruth } from "../../expr/logic";
import { isFor } from "../../model/declared";
import { asksAboutDrafts, labelsAskedFor } from "../../model/labels";
import { lanesOf } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import type { Selection } from "../../model/selection";
import { DEFAULT_PULL_REQUEST_TYPES, type Input, pathFilterOf, type Trigger } from "../../model/trigger";
import { CLEANUP_PIPELINE, graceSetting, STOP_WITHIN_FLAG } from "../../runtime/machine/spec";
import { DUPLICATES_SETTING, FILTER_SETTING, wantedWebhooks } from "./no-trigger";

/** The header's lines on what the pipeline asks for that Buildkite keeps in its settings and not in YAML. */
export function setUpNotes(pipeline: Pipeline): string {
  const triggers = pipeline.triggers.filter(isFor("buildkite"));
  const notes = [
    `First step: buildkite-agent pipeline upload ${pipeline.files.buildkite}`,
    ...triggers.flatMap((trigger) => notesFor(trigger, pipeline)),
    `Turn off "${DUPLICATES_SETTING}".\n  It lets a branch's build stand for its pull request's.`,
    ...filterNotes(pipeline),
    ...(pipeline.selection ? selectionNotes(pipeline, pipeline.selection) : []),
  ];
  if (pipeline.concurrency?.intent === "supersede") {
    notes.push(
      "Turn on Skip Intermediate Builds and Cancel Intermediate Builds. They go by branch, so filter out any\n  branch whose manual or scheduled builds must finish.",
    );
    const spared = (pipeline.concurrency.except ?? []).map((branch) => `!${branch.replace(/\*+$/, "*")}`);
    if (spared.length > 0) notes.push(`Give both the branch filter: ${spared.join(" ")}`);
  }
  return ["In the Buildkite pipeline's settings:", ...notes.map((note) => `- ${note}`), ...agentNotes(pipeline)].join(
    "\n",
  );
}

/** An agent's default is too short to stop an on-demand machine after a cancel. */
function agentNotes({ nodes }: Pipeline): string[] {
  const limits = lanesOf(nodes)
    .flatMap(({ machineOf, steps }) => (machineOf === undefined ? [] : steps))
    .flatMap((step) => (step.kind === "runtime" ? step.args : []))
    .filter((arg) => arg.startsWith(STOP_WITHIN_FLAG))
    .map((arg) => toMilliseconds(arg.slice(STOP_WITHIN_FLAG.length)));
  if (limits.length === 0) return [];
  return [
    "In buildkite-agent.cfg on the agents that run the *-machine steps, or no on-demand machine is started:",
    `- Set ${graceSetting(Math.max(...limits))}.`,
    `Nor is one started until ${CLEANUP_PIPELINE}.yml has a Buildkite pipeline of its own, with its schedule.`,
  ];
}

/** Buildkite has one filter for all webhooks. It keeps out the builds that would only fail, or repeat one for an unrelated label. */
function filterNotes(pipeline: Pipeline): string[] {
  const labels = labelsAskedFor(pipeline.nodes);
  const hearsLabels = labels !== "any" && labels.length > 0;
  const changed = variable("build.pull_request.label");
  const filter = allOf(
    wantedWebhooks(pipeline),
    hearsLabels ? anyOf(...[null, ...labels].map((label) => equals(changed, label))) : undefined,
  );
  const known = knownTruth(filter);
  if (known !== undefined)
    return known ? [] : ["Build no branches, tags or pull requests. No trigger takes them, so they fail."];
  // No upload reads a setting, so its dollar signs are not doubled.
  const text = printBuildkite(filter).replaceAll("$$", "$");
  return [`Set "${FILTER_SETTING}", since a build that no trigger takes fails:\n  ${text}`];
}

function notesFor(trigger: Trigger, { nodes }: Pipeline): string[] {
  switch (trigger.event) {
    case "push":
      return [
        `Build branches${(trigger.tags ?? trigger.tagsIgnore) ? " and tags" : ""}.${pathFilterOf(trigger) ? " A push runs whatever it changed, since Buildkite cannot tell what that is." : ""}`,
      ];
    case "pull_request": {
      const labels = labelsAskedFor(nodes);
      const drafts = asksAboutDrafts(nodes);
      const others = (trigger.types ?? []).filter((type) => !DEFAULT_PULL_REQUEST_TYPES.includes(type));
      return [
        `Build pull requests${others.length > 0 ? `, also when ${others.join(", ")}` : ""}. Leave builds of forks off unless you trust their authors, who supply this file.`,
        ...(labels.length > 0 ? ["Build when pull request labels are changed."] : []),
        ...(drafts ? ["Build when pull request becomes ready for review."] : []),
      ];
    }
    case "merge_group":
      return ["Build merge queues."];
    case "schedule":
      return [`Add the schedule: ${trigger.cron}${trigger.timezone ? ` ${trigger.timezone}` : ""}`];
    default:
      return Object.entries(trigger.inputs ?? {}).map(
        ([name, input]) => `A manual or triggered build takes the variable ${inputVariable(name)}${describe(input)}.`,
      );
  }
}

function describe({ type, options, required, default: value }: Input): string {
  const facts = [
    options?.join(", ") ?? (type === "boolean" ? "true, false" : undefined),
    required && "required",
    typeof value !== "object" && value !== undefined && `default ${value}`,
  ].filter(Boolean);
  return facts.length > 0 ? ` (${facts.join("; ")})` : "";
}

/** The header's lines on what selection asks of the pipeline's settings. */
function selectionNotes({ nodes }: Pipeline, { settings: { variables, unselected } }: Selection): string[] {
  return [
    `A build with ${variables.runAll}=1 runs every lane that is not optional, and one with ${variables.nightly}=1 every lane.`,
    ...(unselected === "block"
      ? ["Show blocked builds as passed, since lanes that were not selected wait behind block steps."]
      : []),
    ...(lanesOf(nodes).some(({ role }) => role)
      ? ["Require the build's own status. It takes the place of the all-green lane."]
      : []),
  ];
}
