import type { Report } from "../diagnostics/problem";
import type { Data, Node } from "../expr/node";
import type { Target } from "../model/declared";
import type { PipelineNode } from "../model/nodes";
import type { Permissions } from "../model/permissions";
import type { Trigger } from "../model/trigger";
import type { ForkPolicy } from "./lane-options";

/** Where scripts start and what runs them, unless a step says otherwise. */
export interface RunDefaults {
  readonly shell?: unknown;
  readonly "working-directory"?: unknown;
}

/** What a lane or a step may know about the pipeline that it is being built into. */
export interface PipelineContext {
  readonly name: string;
  readonly targets: readonly Target[];
  readonly triggers: readonly Trigger[];
  readonly permissions: Permissions | undefined;
  readonly env: Readonly<Record<string, unknown>>;
  /** The keys of Buildkite steps that another upload adds. */
  readonly externalKeys: readonly string[];
  readonly runDefaults?: RunDefaults;
  /** Imported pipelines get no defaults. */
  readonly imported: boolean;
  /** Holds in a build that a comment command started, where the pipeline obeys those. */
  readonly commanded?: Node;
  /** That of the comments which command the pipeline, such as "/ci". */
  readonly prefix?: string;
  /** What a fork gets on the lanes that do not say. */
  readonly forks?: ForkPolicy | "fail";
  /** The `agents` of the whole Buildkite file. */
  readonly agents?: Data;
  readonly report: Report;
  /** Adds a node that another one relies on, once, ahead of it. */
  addHelper(node: Buildable): void;
  /** Writes `.lanewright/PIPELINE/NAME`, in a format that takes # comments, and returns that path. */
  attach(name: string, text: string): string;
  /** A file of the repository. Builders read none in any other way, or synth would miss a change to it. */
  readFile(path: string): string;
  /** The lanes that upload an artifact. */
  uploadersOf(artifact: string): readonly Upload[];
}

/** A lane's upload of an artifact. */
export interface Upload {
  readonly artifact: string;
  readonly id: string;
  readonly hasMatrix: boolean;
  /** On Buildkite several jobs share the lane's work, by `parallelism`. */
  readonly hasShards: boolean;
}

/** A lane, a group or one of Buildkite's own steps: anything that can stand in `lanes`. */
export interface Buildable {
  /** What other lanes name it by. One of Buildkite's own steps has none unless it is given a key. */
  readonly id: string | undefined;
  /** @internal */
  readonly $build: (pipeline: PipelineContext) => PipelineNode;
  /** @internal The artifacts that it uploads. */
  readonly $uploads?: () => readonly Upload[];
}
