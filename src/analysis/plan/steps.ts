import type { BuildkiteStep, Group, PipelineNode } from "../../model/nodes";
import { allTrue, anyTrue, type Truth } from "../evaluate/explore";
import type { Facts } from "../evaluate/facts";
import type { StepOrder } from "../step-order";
import { byBranches, byChanges, bySkip } from "./step-filters";
import type { PlanOptions } from "./types";
import { dependsOn, judge, RUNS, skipped, together, type Verdict } from "./verdict";

export interface StepOutcome extends Verdict {
  /** Whether it is part of the build. */
  readonly uploaded: Verdict;
  /** Whether the steps after it are kept from running by a failure. */
  readonly fails: Truth;
  /** The block or input step that holds it. */
  readonly heldBy?: string;
}

export interface Build extends Pick<PlanOptions, "changed" | "results"> {
  readonly facts: Facts;
  /** What a selection step makes of a step, by its key. */
  readonly selected?: (key: string) => Verdict;
}

/** Works out which of Buildkite's own steps run. A step that is left out counts as passed. */
export class StepOutcomes {
  private readonly done = new Map<PipelineNode, StepOutcome>();

  constructor(
    private readonly order: StepOrder,
    private readonly build: Build,
  ) {}

  of(node: PipelineNode): StepOutcome {
    if (!this.done.has(node)) {
      // Stands in meanwhile, so that a cycle ends.
      this.done.set(node, { ...dependsOn("a step that needs it"), uploaded: RUNS, fails: undefined });
      if (node.kind !== "lane") this.done.set(node, this.work(node));
    }
    return this.done.get(node)!;
  }

  private work(node: BuildkiteStep | Group): StepOutcome {
    const group = this.order.groupOf(node);
    const id = this.order.idOf(node);
    const uploaded = together(
      group ? this.filters(group) : RUNS,
      this.filters(node),
      this.build.selected?.(id) ?? RUNS,
    );
    const before = [node, ...(group ? [group] : [])]
      .flatMap((one) => this.order.dependenciesOf(one))
      .map((need) => ({ ...need, ...this.of(need.node) }));
    const inner = node.kind === "group" ? node.nodes.map((member) => this.of(member)) : [];
    const isManual = (node.kind === "block" || node.kind === "input") && this.build.results?.[id] !== "success";
    const heldBy =
      [...before, ...inner].find((one) => one.heldBy)?.heldBy ?? (isManual && uploaded.runs !== false ? id : undefined);

    const blockers = before.filter(({ mayFail, fails }) => !mayFail && fails !== false);
    const verdict = together(
      uploaded,
      ...blockers.map((one) => {
        const name = one.node.kind === "wait" ? "a step before it" : this.order.idOf(one.node);
        return one.fails
          ? { ...skipped(`${name} does not succeed`), errored: true }
          : dependsOn(`whether ${name} succeeds`);
      }),
      heldBy === undefined ? RUNS : dependsOn(`whether a person unblocks ${heldBy === id ? "it" : heldBy}`),
    );
    const supposed = this.build.results?.[(node.kind !== "group" && node.lane) || id] ?? "success";
    const ends = supposed === "cancelled" || (supposed === "failure" && !node.attributes.soft_fail);
    const fails = anyTrue([allTrue([verdict.runs, ends]), ...[...blockers, ...inner].map((one) => one.fails)]);
    // A wait or block step that is left out still keeps the order of the steps around it.
    const passesOn = node.kind === "wait" || node.kind === "block" ? true : uploaded.runs;
    return { ...verdict, uploaded, fails: allTrue([passesOn, fails]), heldBy: passesOn === false ? undefined : heldBy };
  }

  private filters({ when, attributes }: BuildkiteStep | Group): Verdict {
    const { facts, changed } = this.build;
    const own = attributes.if === undefined ? RUNS : dependsOn("a variable in its if");
    return together(
      bySkip(attributes.skip),
      judge(when?.$node, facts),
      own,
      byBranches(attributes.branches, facts),
      byChanges(attributes.if_changed, changed),
    );
  }
}
