export { default as trainingStack } from "./training-stack";
