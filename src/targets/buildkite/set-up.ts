import { inputVariable } from "../../expr/buildkite/translate";
import { isFor } from "../../model/declared";
import { asksAboutDrafts, labelsAskedFor } from "../../model/labels";
import type { Pipeline } from "../../model/pipeline";
import { DEFAULT_PULL_REQUEST_TYPES, type Input, pathFilterOf, type Trigger } from "../../model/trigger";
import { selectionNotes } from "./selection";

/** The header's lines on what the pipeline asks for that Buildkite keeps in its settings and not in YAML. */
export function setUpNotes(pipeline: Pipeline): string {
  const triggers = pipeline.triggers.filter(isFor("buildkite"));
  const notes = [
    `First step: buildkite-agent pipeline upload ${pipeline.files.buildkite}`,
    ...triggers.flatMap((trigger) => notesFor(trigger, pipeline)),
    ...(pipeline.selection ? selectionNotes(pipeline, pipeline.selection) : []),
  ];
  if (pipeline.concurrency?.intent === "supersede") {
    notes.push(
      "Turn on Skip Intermediate Builds and Cancel Intermediate Builds. They go by branch, so filter out any\n  branch whose manual or scheduled builds must finish.",
    );
  }
  return ["In the Buildkite pipeline's settings:", ...notes.map((note) => `- ${note}`)].join("\n");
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
      const wanted =
        labels === "any" ? [] : labels.map((label) => `build.pull_request.label == ${JSON.stringify(label)}`);
      const filter =
        wanted.length > 0
          ? `, and filter builds with:\n  ${["build.pull_request.label == null", ...wanted].join(" || ")}`
          : ".";
      return [
        `Build pull requests${others.length > 0 ? `, also when ${others.join(", ")}` : ""}. Leave builds of forks off unless you trust their authors, who supply this file.`,
        ...(labels.length > 0 ? [`Build when pull request labels are changed${filter}`] : []),
        ...(drafts ? ["Build when pull request becomes ready for review."] : []),
        ...(labels.length > 0 || drafts
          ? ["Turn off Skip when pull request has existing build, since those builds are for the same commit."]
          : []),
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
