// The builders that ready pipelines are made of. index.ts adds those pipelines.

export type { Duration } from "./common/duration";

export type { Expr, FromMatrix, FromRunner, FromSecret, Given, Scalar, Typed } from "./expr/typed";
export {
  all,
  always,
  any,
  cancelled,
  constant,
  failure,
  format,
  fromJSON,
  hashFiles,
  ifElse,
  join,
  rawExpression,
  success,
  text,
  toJSON,
} from "./expr/functions";
export { env, event, github, job, pr, secrets, strategy, vars } from "./builders/contexts";

export type { Target } from "./model/declared";
export type { Permissions } from "./model/pipeline";
export type { EventName } from "./model/trigger";

export { type Config, defineConfig } from "./builders/config";
export { type Pipeline, pipeline } from "./builders/pipeline";
export type { PipelineOptions } from "./builders/pipeline-options";
export { manual, mergeQueue, pullRequest, push, reusable, schedule, type Trigger, trigger } from "./builders/triggers";
export { input } from "./builders/inputs";
export { queue, supersede } from "./builders/concurrency";
export { type GpuFacts, type Runner, runner, type RunsOn, type SelfHostedOptions } from "./builders/runner";
export type { Job } from "./builders/job";
export { type Lane, lane } from "./builders/lane";
export type { LaneOptions } from "./builders/lane-options";
export type { LaneRetryOptions, RetryOptions } from "./builders/retry";
export type { CostOptions } from "./builders/cost";
export { matrixFrom } from "./builders/matrix";
export { allGreen } from "./builders/all-green";
export { callPipeline, callWorkflow } from "./builders/call";
export { defineWorkflow, type WorkflowBuilder } from "./builders/define-workflow";
export { group, type Lanes } from "./builders/buildkite/nodes";
export { buildkite } from "./builders/buildkite/buildkite";

export type { Step, StepOptions, Steps } from "./builders/steps/step";
export { type Script, script, sh, unsafeScript } from "./builders/steps/sh";
export { action, type ActionInput, defineAction } from "./builders/steps/action";
export { cache, setupNode, setupPython, setupUv } from "./steps/actions";
export { type Artifact, artifact, logsOnFailure } from "./steps/artifacts";
export { capture } from "./steps/capture";
export { checkout } from "./steps/checkout";
export { docker } from "./steps/docker/docker";
export { backgroundControl, parallel } from "./steps/github";
export { freeDiskSpace, gpuDiagnostics } from "./steps/host";
export { monitor } from "./steps/monitor/monitor";
export type { MonitorOptions } from "./steps/monitor/options";
