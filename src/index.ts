export * from "./core";
export { trainingStack, type TrainingStackOptions } from "./pipelines/training-stack";
export { monitoredTraining, type MonitoredTrainingOptions } from "./pipelines/monitored-training";
export { ciCommands } from "./pipelines/ci-commands";
export type { CiCommandsOptions, CommandPrefixOptions } from "./pipelines/ci-commands-options";
export type { SelectionOptions } from "./builders/selection";
export { releaseGate, type ReleaseGateOptions } from "./pipelines/release-gate";
