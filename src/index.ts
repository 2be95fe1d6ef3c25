export * from "./core";
export { trainingStack, type TrainingStackOptions } from "./pipelines/training-stack";
export { monitoredTraining, type MonitoredTrainingOptions } from "./pipelines/monitored-training";
