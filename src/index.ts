export * from "./core";
export { trainingStack, type TrainingStackOptions } from "./pipelines/training-stack";
