import type { Value } from "../expr/node";
import type { SelectSpec } from "../runtime/select/spec";

/** A Buildkite pipeline whose first step decides which lanes to upload. */
export interface Selection {
  /** Those of the step that decides. */
  readonly agents?: Readonly<Record<string, Value>>;
  readonly settings: Omit<SelectSpec, "version" | "rules" | "agents" | "pipeline">;
}
