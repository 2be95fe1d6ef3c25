export { default as trainingStack } from "./training-stack";
export { default as monitoredTraining } from "./monitored-training";
