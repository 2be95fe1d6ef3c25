import type { Target } from "../model/declared";
import type { Lane } from "../model/lane";
import { allNodes, type BuildkiteStep, lanesOf, type PipelineNode } from "../model/nodes";
import type { Concurrency, Pipeline } from "../model/pipeline";
import { everyMachine, type Machine } from "../model/plan/machines";
import type { Runner } from "../model/runner";
import { flattenSteps, type Step } from "../model/step";
import { Facts } from "../expr/evaluate/facts";
import { workOf } from "../model/step-work";

/** A concurrency group, and the lane that has it unless it is the whole workflow's. */
export interface Grouping {
  readonly concurrency: Concurrency;
  readonly lane?: Lane;
}

/** A node, or a step after its lane. */
export type Part = readonly [node: PipelineNode] | readonly [lane: Lane, step: Step];

/** What the rules look at. */
export class Subject {
  /** As GitHub gets it, if it does. */
  readonly workflow: Pipeline | undefined;
  /** The jobs that GitHub gets. */
  readonly jobs: readonly Lane[];
  /** Every node and step as its author wrote it, in order. */
  readonly parts: Part[] = [];
  readonly groupings: Grouping[] = [];

  constructor(
    /** As its author wrote it. */
    readonly declared: Pipeline,
    lowered: (target: Target) => Pipeline | undefined,
    readonly runners: readonly Runner[] = [],
  ) {
    const workflow = declared.targets.includes("github") ? lowered("github") : undefined;
    this.workflow = workflow;
    this.jobs = lanesOf(workflow?.nodes ?? []);
    for (const node of allNodes(declared.nodes)) {
      this.parts.push([node]);
      if (node.kind === "lane") for (const step of flattenSteps(node.steps)) this.parts.push([node, step]);
    }
    if (workflow?.concurrency) this.groupings.push({ concurrency: workflow.concurrency });
    for (const lane of this.jobs) if (lane.concurrency) this.groupings.push({ concurrency: lane.concurrency, lane });
  }

  /** Whether a fix is to be made in YAML, and not in a definition. */
  get isYaml(): boolean {
    return !/\.[cm]?[jt]s$/.test(this.declared.origin.locate()?.file ?? ".ts");
  }

  /** Every runner that a job may get on GitHub, in any run or in one with these facts. */
  machinesOf(lane: Lane, facts = new Facts()): Machine[] {
    return everyMachine(lane, facts, { target: "github", runners: this.runners });
  }

  /** Every agent that one of Buildkite's own steps may get. */
  agentsOf(step: BuildkiteStep): Machine[] {
    return everyMachine(workOf("", step, this.declared), new Facts(), { target: "buildkite", runners: this.runners });
  }
}
