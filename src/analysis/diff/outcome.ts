import { decide } from "../../expr/evaluate/explore";
import { githubFacts } from "../../model/events/github";
import type { Occasion } from "../../model/events/occasion";
import { suppose } from "../../model/events/suppose";
import type { Lane } from "../../model/lane";
import { lanesOf } from "../../model/nodes";
import { firstTarget, type Pipeline } from "../../model/pipeline";
import type { PlannedLane } from "../../model/plan/types";
import type { Runner } from "../../model/runner";
import type { Step } from "../../model/step";
import { verdictCommand } from "../../runtime/verdict/spec";
import { PLATFORMS } from "../../targets/platform";

/** "relays" is for a job that, in a run that tests nothing, only looks up the verdict of the run that did. */
export type Status = PlannedLane["status"] | "relays";

/** What one version of a pipeline does on one occasion. */
export interface Outcome {
  readonly lanes: ReadonlyMap<string, Omit<PlannedLane, "status"> & { readonly status: Status }>;
  /** The lanes as the file has them. */
  readonly jobs: ReadonlyMap<string, Lane>;
  /** What its plan took for granted. */
  readonly assumed: readonly string[];
}

/** Plans a version for any occasion. One that is absent has no lanes. */
export function plannerOf(pipeline: Pipeline | undefined, runners: readonly Runner[]): (on: Occasion) => Outcome {
  const jobs = new Map(lanesOf(pipeline?.nodes ?? []).map((lane) => [lane.id, lane]));
  if (!pipeline) return () => ({ lanes: new Map(), jobs, assumed: [] });
  return (occasion) => {
    // Variables and inputs are not in the files, so a lane that turns on one counts as possible.
    const options = { ...occasion, leaveOpen: true };
    const { lanes, assumed } = PLATFORMS[firstTarget(pipeline)].plan(pipeline, pipeline, options, runners);
    const told = lanes.map((lane) => {
      const relays = lane.status !== "skipped" && isRelaying(jobs.get(lane.id), pipeline, occasion);
      return relays ? { ...lane, status: "relays" as const } : lane;
    });
    return { lanes: new Map(told.map((lane) => [lane.id, lane])), jobs, assumed };
  };
}

/** The job that looks at changed paths may relay too, and then its step's condition says when. */
function isRelaying(lane: Lane | undefined, pipeline: Pipeline, occasion: Occasion): boolean {
  const step = lane?.steps.find(isRelayStep);
  if (!step?.when) return step !== undefined;
  const trigger = pipeline.triggers.find(({ event }) => event === occasion.event) ?? { event: occasion.event };
  return decide(step.when.$node, githubFacts(pipeline, trigger, suppose(occasion, trigger).occasion)).truth === true;
}

function isRelayStep(step: Step): boolean {
  return step.kind === "runtime" && step.command === verdictCommand.name && !step.args.includes("--refresh");
}
