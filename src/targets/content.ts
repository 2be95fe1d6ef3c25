import type { Pipeline } from "../model/pipeline";

/** What a target's reader finds in a file's text, as against its path. */
export type PipelineContent = Omit<Pipeline, "name" | "targets" | "files" | "imported" | "problems">;
