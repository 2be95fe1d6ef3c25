import { asDataMap, type DataMap, type Expression, type Node, type Value } from "../expr/node";
import type { Targeted } from "./declared";
import type { Cell, Matrix } from "./matrix";
import type { Permissions } from "./permissions";
import type { Concurrency, Pipeline } from "./pipeline";
import type { Route } from "./runner";
import type { Step } from "./step";

/** A GitHub job, and one or more Buildkite command steps. */
export interface Lane extends Targeted {
  readonly kind: "lane";
  readonly id: string;
  readonly name?: Value;
  readonly role?: "all-green" | "cost";
  /** Set on the three lanes that `testLane` makes. */
  readonly tests?: TestRole;
  /** When the lane is wanted but kept from a fork, the label that would let it run, and the lane that fails then. */
  readonly heldBack?: { readonly when: Expression; readonly label?: string; readonly standIn?: string };
  /** Set on a lane that fails in place of these, where they are kept from a fork. */
  readonly standsInFor?: readonly string[];
  /** Set on the GitHub job that repeats an earlier run's verdict: when it does so, and its name then. */
  readonly relays?: { readonly when: Node; readonly name: string };
  /** Only those named outright; `dependenciesOf` adds the ones whose outputs it reads. */
  readonly needs: readonly string[];
  readonly when?: Expression;
  /** For a push, a pull request or the merge queue, it runs only if a changed file matches. */
  readonly paths?: readonly string[];
  /** With selection, it runs only in a nightly build or when a person unblocks it. */
  readonly optional?: boolean;
  /** Empty when the lane calls a reusable workflow. */
  readonly routes: readonly Route[];
  readonly timeoutMinutes?: Value;
  readonly continueOnError?: Value;
  /** Buildkite's number for it, or a choice between numbers. */
  readonly priority?: Value;
  /** How often it runs at most when it keeps losing its runner. */
  readonly lostRunnerAttempts?: number;
  /** Set on GitHub if one of its runners is made for it. */
  readonly machine?: MachineLink;
  /** The lane whose on-demand machine this one starts or stops. */
  readonly machineOf?: string;
  /** Nothing but its own condition may keep it from running, not even its group's. */
  readonly stopsMachine?: boolean;
  /** Set if it is what a lane with runners in its matrix has become for some of its cells. A runner is its name there. */
  readonly partOf?: { readonly id: string; readonly cells: readonly Cell[] };
  readonly matrix?: Matrix;
  readonly failFast?: Value;
  readonly maxParallel?: Value;
  readonly permissions?: Permissions;
  readonly concurrency?: Concurrency;
  readonly container?: Container;
  readonly services?: Readonly<Record<string, Container>>;
  readonly env?: Readonly<Record<string, Value>>;
  readonly outputs?: Readonly<Record<string, Value>>;
  readonly steps: readonly Step[];
  readonly call?: WorkflowCall;
  readonly github?: DataMap;
  readonly buildkite?: DataMap;
}

/** How a GitHub job finds its on-demand machine. These are bare trees, so that they add nothing to the lane's needs on Buildkite. */
export interface MachineLink {
  /** The id of the lane that starts it. */
  readonly start: string;
  /** And of the one that stops it. */
  readonly stop: string;
  readonly label: Node;
  /** It was started, and in this attempt of the run. */
  readonly isUp: Node;
}

export interface TestRole {
  /** The id that `testLane` was given, which is the verdict's. */
  readonly id: string;
  readonly role: "plan" | "shards" | "verdict";
}

/** Has GitHub's own keys: image, env, ports, volumes, options, credentials, and a service's entrypoint and command. */
export type Container = Value | DataMap;

export interface WorkflowCall {
  readonly uses: string;
  readonly tag?: string;
  readonly with?: Readonly<Record<string, Value>>;
  readonly secrets?: Readonly<Record<string, Value>> | "inherit";
  /** Undefined where they are not known. */
  readonly outputs?: readonly string[];
  /** What the conditions of one of our own pipelines ask about a pull request, which its caller must listen for. */
  readonly asksAbout?: { readonly labels: readonly string[] | "any"; readonly drafts: boolean };
}

/** The shell and the folder of a lane's scripts, as GitHub's `defaults.run` spells them. */
export function runDefaults(pipeline: Pick<Pipeline, "github">, lane: Pick<Lane, "github">): DataMap {
  return { ...ownRunDefaults(pipeline), ...ownRunDefaults(lane) };
}

/** Those that a pipeline or a lane sets itself. */
export function ownRunDefaults({ github }: Pick<Lane, "github">): DataMap {
  return asDataMap(asDataMap(github?.defaults).run);
}
