import type { Problem } from "../diagnostics/problem";
import type { DataMap, Value } from "../expr/node";
import type { Commands } from "./commands";
import type { Cost } from "./cost";
import type { Declared, Target } from "./declared";
import type { PipelineNode } from "./nodes";
import type { Permissions } from "./permissions";
import type { Selection } from "./selection";
import { TARGET_TRAITS } from "./traits";
import type { Trigger } from "./trigger";

export const DEFAULT_TARGET: Target = "github";

export interface Pipeline extends Declared {
  /** Names the files. */
  readonly name: string;
  /** The name that GitHub shows. */
  readonly title?: string;
  readonly targets: readonly Target[];
  /** Each target's file, from the repository's root. */
  readonly files: Readonly<Partial<Record<Target, string>>>;
  /** Read from YAML: it has one target, got no defaults and is never lowered. */
  readonly imported?: boolean;
  readonly triggers: readonly Trigger[];
  readonly concurrency?: Concurrency;
  readonly permissions?: Permissions;
  readonly env?: Readonly<Record<string, Value>>;
  readonly nodes: readonly PipelineNode[];
  readonly selection?: Selection;
  readonly commands?: Commands;
  readonly cost?: Cost;
  /** Further keys, spelt as the platform spells them. */
  readonly github?: DataMap;
  readonly buildkite?: DataMap;
  /** The keys of Buildkite steps that another upload adds. */
  readonly externalKeys?: readonly string[];
  /** Further files for its runtime steps, by their name in `.lanewright/NAME/`. Their format must take # comments. */
  readonly attachments?: Readonly<Record<string, string>>;
  /** What the builders found wrong. */
  readonly problems: readonly Problem[];
}

export interface Concurrency {
  /** What the group is for, which Buildkite needs to know since it has no such key. */
  readonly intent?: "supersede" | "queue";
  /** The branches whose pushes `supersede()` lets finish. */
  readonly except?: readonly string[];
  readonly group: Value;
  readonly cancelInProgress?: Value;
  readonly queue?: "single" | "max";
}

export function defaultFile(name: string, target: Target): string {
  return `${TARGET_TRAITS[target].folder}/${name}.yml`;
}

/** The file that a pipeline is written to for one of its targets. */
export function fileOf({ name, files }: Pick<Pipeline, "name" | "files">, target: Target): string {
  return files[target] ?? defaultFile(name, target);
}

/** The target that is meant where none is named. An imported pipeline has no other. */
export function firstTarget({ targets }: Pick<Pipeline, "targets">): Target {
  return targets[0] ?? DEFAULT_TARGET;
}
