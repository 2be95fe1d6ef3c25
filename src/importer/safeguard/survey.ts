import { readPipelineFile } from "../../analysis/read";
import { allGreen } from "../../builders/all-green";
import type { Pipeline as Built } from "../../builders/pipeline";
import { errorsAmong, type Problem } from "../../diagnostics/problem";
import { isPlainObject } from "../../common/objects";
import { resolve } from "../../expr/evaluate/explore";
import { Facts } from "../../expr/evaluate/facts";
import { isExpression } from "../../expr/node";
import { isHostedLabel } from "../../common/hosted-labels";
import { typesOf } from "../../model/events/filters";
import { type Lane, runDefaults } from "../../model/lane";
import { stricterByNeeds } from "../../model/needs-meaning";
import { allNodes, describeNode, lanesOf, type PipelineNode } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import { cellsOf, factsPerCell } from "../../model/plan/cells";
import { everyMachine } from "../../model/plan/machines";
import { isSelfHosted } from "../../model/runner";
import { flattenSteps } from "../../model/step";
import { pathFilterOf } from "../../model/trigger";
import { renderPipeline } from "../../synth/render";
import { allGreenId } from "./edit";
import { meansSameAsSh } from "./same-as-sh";

// What the models say about turning the safeguards on, before any file is touched.

/** Alpine, BusyBox and Wolfi, and the common images that are built on them without saying so. */
const LACKS_BASH = /alpine|busybox|wolfi|kaniko|curlimages\/|(^|\/)docker(:|@|$)/i;

/** Whether a lane or a step runs on a runner that nobody has described. */
export function hasUndeclaredRunner({ nodes }: Pipeline): boolean {
  return allNodes(nodes).some((node) => {
    if (node.kind !== "lane") return node.kind === "command" && node.runner?.kind === "unknown";
    const isUnknown = node.routes.some(({ runner }) => runner.kind === "unknown");
    return isUnknown && !labelsOf(node).every(isHostedLabel);
  });
}

/** Why a pipeline has to stay as it was imported, if it has to. */
export function obstaclesIn(definition: Built): Problem[] {
  // Each reading of a model builds it.
  const asImported = definition.model;
  const guarded = definition.with({ imported: false, forks: "fail" });
  const { model } = needsAllGreen(asImported) ? guarded.$withAdded(allGreen(allGreenId(definition.name))) : guarded;
  const { problems, findings, files } = renderPipeline(model, "");
  const path = model.files.github ?? "";
  const text = files.get(path);
  const error = (node: PipelineNode, reason: string): Problem => ({
    severity: "error",
    message: `${describeNode(node)} ${reason}`,
    origin: node.origin,
  });
  const onWindows = lanesWithNoShell(asImported)
    .filter((lane) => labelsOf(lane).some((label) => /windows|\bwin(\d|\b)/i.test(label)))
    .map((lane) =>
      error(lane, "runs on Windows, where bash would take the place of PowerShell. Give its scripts a shell."),
    );
  const doubtful = lanesOf(asImported.nodes).flatMap((lane) => {
    const image = imagesOf(lane).find((one) => LACKS_BASH.test(one));
    return image === undefined || runsBash(asImported, lane.id) ? [] : [{ lane, image }];
  });
  // The steps that the safeguards add count too, so this goes by the workflow as it would be written.
  const written = text !== undefined && doubtful.length > 0 ? readPipelineFile(path, text).pipeline : undefined;
  const withoutBash = doubtful.flatMap(({ lane, image }) => {
    if (!written || !runsBash(written, lane.id)) return [];
    const fix =
      'Use an image with bash, or give the lane github: { defaults: { run: { shell: "bash" } } } if this one has it.';
    return error(lane, `runs in ${image}, which may have no bash. ${fix}`);
  });
  const stricter = [...stricterByNeeds(asImported.nodes)]
    .filter(({ kind }) => kind !== "lane")
    .map((step) =>
      error(
        step,
        `would be skipped with a step that it needs, or wait for a wait or block step above it. Now it does neither. Write depends_on: ${JSON.stringify(step.needs)} in place of needs.`,
      ),
    );
  return [...errorsAmong([...problems, ...findings]), ...onWindows, ...withoutBash, ...stricter];
}

/** The lanes with a script that GitHub gives its default shell: PowerShell on Windows, and sh in a container. */
export function lanesWithNoShell(pipeline: Pipeline): Lane[] {
  return lanesOf(pipeline.nodes).filter(
    (lane) =>
      runDefaults(pipeline, lane).shell === undefined &&
      flattenSteps(lane.steps).some((step) => step.kind === "run" && step.shell === undefined),
  );
}

function runsBash(pipeline: Pipeline, id: string): boolean {
  const lane = lanesOf(pipeline.nodes).find((one) => one.id === id);
  if (!lane) return false;
  const usual = runDefaults(pipeline, lane).shell;
  const shells = flattenSteps(lane.steps).flatMap((step) => (step.kind === "run" ? [step.shell ?? usual] : []));
  return shells.some((shell) => typeof shell === "string" && /\bbash\b/.test(shell));
}

function imagesOf(lane: Lane): string[] {
  if (lane.container === undefined) return [];
  return factsPerCell(lane, new Facts(), cellsOf(lane, new Facts()) ?? [{}]).flatMap((facts) => {
    // An expression may give the container's keys, as well as its image.
    const container = isExpression(lane.container) ? resolve(lane.container, facts) : lane.container;
    const given = isPlainObject(container) ? container.image : container;
    const image = isExpression(given) ? resolve(given, facts) : given;
    return typeof image === "string" ? [image] : [];
  });
}

/**
 * Branch protection may require one of its jobs, and a job that the fork guard skips would count as passed.
 * A workflow with a path filter, or one that ignores new commits, cannot be required, since it does not always report.
 */
export function needsAllGreen({ targets, triggers, nodes }: Pipeline): boolean {
  const lanes = lanesOf(nodes);
  return (
    targets.includes("github") &&
    triggers.some(
      (trigger) =>
        trigger.event === "pull_request" && !pathFilterOf(trigger) && typesOf(trigger)?.includes("synchronize"),
    ) &&
    lanes.some(({ routes }) => routes.some(({ runner }) => isSelfHosted(runner))) &&
    !lanes.some(({ role }) => role === "all-green")
  );
}

/** The `unsafeScript` steps that can become `sh` wherever they are used, each as "FILE:LINE". */
export function provenScripts(pipelines: readonly Pipeline[]): Set<string> {
  const verdicts = new Map<string, boolean>();
  for (const pipeline of pipelines)
    for (const lane of lanesOf(pipeline.nodes))
      for (const step of flattenSteps(lane.steps)) {
        if (step.kind !== "run" || !isExpression(step.script)) continue;
        const place = step.origin.fileAndLine();
        verdicts.set(place, (verdicts.get(place) ?? true) && meansSameAsSh(step, lane, pipeline));
      }
  return new Set([...verdicts].flatMap(([place, isSame]) => (isSame ? [place] : [])));
}

function labelsOf(lane: Lane): string[] {
  return everyMachine(lane, new Facts(), { target: "github", runners: [] }).flatMap(({ labels }) => labels);
}
