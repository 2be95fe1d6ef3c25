import type { Node, Value } from "../expr/node";
import type { SelectSpec } from "../runtime/select/spec";

/** A Buildkite pipeline whose first step decides which lanes to upload. */
export interface Selection {
  /** Holds in a Buildkite build that the comment bot started. Fork guards make an exception for it. */
  readonly commanded: Node;
  /** Those of the step that decides. */
  readonly agents?: Readonly<Record<string, Value>>;
  /** When a fork is kept off some lanes, unless an all-green lane sees to that. Such a build must not pass. */
  readonly keptFromFork?: Node;
  readonly settings: Omit<SelectSpec, "version" | "triggerPaths" | "rules" | "agents" | "pipeline">;
}
