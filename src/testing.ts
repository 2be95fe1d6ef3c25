export { render, renderFiles } from "./synth/testing";
export { plan } from "./synth/testing-plan";
export type { Plan, PlannedConcurrency, PlannedLane, PlanOptions } from "./analysis/plan/types";
