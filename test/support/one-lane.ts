import { lane, manual, pipeline, pullRequest, push, runner, sh } from "lanewright";
import { render } from "lanewright/testing";
import { parse } from "yaml";

export const hosted = runner.hosted("ubuntu-24.04");

export const simpleLane = (id, options = {}) => lane(id, { runsOn: hosted, steps: [sh`echo ${id}`], ...options });

/** A pipeline for both targets that every pull request, push and manual run starts. */
export const pipelineOf = (lanes, options = {}) =>
  pipeline("ci", { on: [pullRequest(), push(), manual()], targets: ["github", "buildkite"], lanes, ...options });

export const workflowOf = (lanes, options = {}) =>
  parse(render(pipelineOf(lanes, { targets: ["github"], ...options })));

/** Buildkite's steps for a pipeline with no trigger, so that each `if` is the step's own. */
export const stepsOf = (lanes, options = {}) =>
  parse(render(pipelineOf(lanes, { on: [], targets: ["buildkite"], ...options }))).steps;
