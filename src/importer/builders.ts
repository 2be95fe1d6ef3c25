// What imported TypeScript finds in "lanewright", without the ready pipelines.

export * from "../builders/for-import";
export * from "../core";
