import { unique } from "../../common/objects";
import { isSecretPath } from "../../expr/facts";
import { Facts } from "../../expr/evaluate/facts";
import { refsIn } from "../../expr/walk";
import { written } from "../../model/describe";
import { labelsAskedFor } from "../../model/labels";
import type { Lane } from "../../model/lane";
import { lanesOf } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import { everyMachine } from "../../model/plan/machines";
import { flattenSteps, type Step } from "../../model/step";
import { allGreenId } from "./edit";
import { lanesWithNoShell, needsAllGreen } from "./survey";

/** Any other action may take the token by default, and write with it. */
const ONLY_READS = /^actions\/(checkout|cache|upload-artifact|download-artifact)\b|^[\w.-]+\/setup-/i;

/** What the user has to see to, now that the safeguards are on. `pipelines` are as they were imported. */
export function nextSteps(pipelines: readonly Pipeline[], diff: string): string[] {
  const checks = pipelines.filter(needsAllGreen).map(({ name }) => allGreenId(name));
  const inContainers = pipelines.flatMap(lanesWithNoShell).flatMap(({ id, container }) => (container ? [id] : []));
  const lanesThat = (test: (lane: Lane, pipeline: Pipeline) => boolean): string[] =>
    pipelines.flatMap((pipeline) => {
      const ids = lanesOf(pipeline.nodes).flatMap((lane) => (test(lane, pipeline) ? [lane.id] : []));
      return ids.length > 0 ? [`\n  ${pipeline.name}: ${ids.join(", ")}`] : [];
    });
  const [writers, unproven] = [lanesThat(mayLoseWriteAccess), lanesThat(hasUndeclaredGpus)];
  const labelled = pipelines.filter(ignoresOtherLabels).map(({ name }) => name);
  const notes = [
    checks.length > 0 &&
      `A job that is kept from a fork counts as passed. In branch protection, require ${checks.join(", ")}.`,
    diff.includes("fork") &&
      "To let a maintainer approve a fork's commit, add ciCommands(), or forks: { label } with supersede().",
    diff.includes("`GPU check`") &&
      "Buildkite steps prove their GPUs first, in a plugin from the checkout. Outside a pod, it needs Node.js 20 or Docker on the agent.",
    inContainers.length > 0 &&
      `In their containers, these lanes now run bash in place of sh, so the images need it: ${unique(inContainers).join(", ")}.`,
    diff.includes("`blocked_state`") &&
      'A build that waits at a block step now shows as running. Give an optional one blocked_state: "passed".',
    labelled.length > 0 &&
      `A label that no condition names now starts no job in ${labelled.join(", ")}. Move a job that is for every label to a pipeline of its own.`,
    writers.length > 0 &&
      `These lanes may use GitHub's token, which can now only read the repository. Give permissions to any that comments, pushes or publishes:${writers.join("")}`,
    unproven.length > 0 &&
      `By their labels these lanes have GPUs, but they get no GPU check until their runners are declared with runner.gpu():${unproven.join("")}`,
  ];
  return notes.filter((note) => note !== false);
}

function ignoresOtherLabels({ triggers, nodes }: Pipeline): boolean {
  const asked = labelsAskedFor(nodes);
  return asked !== "any" && asked.length > 0 && triggers.some(({ types }) => types?.includes("labeled"));
}

/** Without `permissions` it had the repository's default token, which may write. */
function mayLoseWriteAccess(lane: Lane, pipeline: Pipeline): boolean {
  if ((lane.permissions ?? pipeline.permissions) !== undefined) return false;
  const readsToken = refsIn([lane, pipeline.env]).some(
    (path) => isSecretPath(path) && /^(github_)?token$/i.test(path[1] ?? ""),
  );
  return readsToken || lane.call !== undefined || flattenSteps(lane.steps).some(mayWrite);
}

function mayWrite(step: Step): boolean {
  if (step.kind === "action") return !ONLY_READS.test(step.uses);
  return step.kind === "run" && /\bgit push\b/.test(written(step.script));
}

function hasUndeclaredGpus(lane: Lane): boolean {
  if (lane.routes.some(({ runner }) => runner.gpu)) return false;
  const machines = everyMachine(lane, new Facts(), { target: "github", runners: [] });
  return machines.some(({ selfHosted, gpus }) => selfHosted && gpus > 0);
}
