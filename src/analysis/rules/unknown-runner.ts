import { unique } from "../../common/objects";
import type { Origin } from "../../diagnostics/origin";
import { nearest } from "../../common/suggest";
import { allNodes, describeNode, nodesFor } from "../../model/nodes";
import { isHostedLabel } from "../../common/hosted-labels";
import { Facts } from "../../expr/evaluate/facts";
import { declaredLabels, everyMachine, isSettled, type Machine, runnersWith } from "../../model/plan/machines";
import { TARGET_TRAITS } from "../../model/traits";
import type { Rule } from "../rule";
import { workOf } from "../../model/step-work";

// A self-hosted runner or an agent gives itself these, so nobody has to declare them.
const AUTOMATIC = /^(linux|windows|macos|x64|arm|arm64|queue=default)$/i;

export const unknownRunner: Rule<"unknown-runner"> = {
  id: "unknown-runner",
  summary: "Labels that no declared runner has, when runners are declared",
  *find({ declared, runners }) {
    const reported = new Set<Origin>();
    for (const target of runners.length > 0 ? declared.targets : []) {
      const fleet = { target, runners };
      const known = unique(runners.flatMap((runner) => declaredLabels(runner, target)));
      for (const node of known.length > 0 ? allNodes(nodesFor(target, declared.nodes)) : []) {
        if ((node.kind !== "lane" && node.kind !== "command") || reported.has(node.origin)) continue;
        const work = node.kind === "lane" ? node : workOf("", node, declared);
        for (const machine of everyMachine(work, new Facts(), fleet)) {
          const labels = labelsToDeclare(machine, known);
          if (labels.length === 0 || runnersWith(labels, fleet).length > 0) continue;
          const stray = labels.find((label) => runnersWith([label], fleet).length === 0);
          const meant = stray && nearest(stray, known);
          reported.add(node.origin);
          yield {
            severity: "warning",
            within: [node],
            key: [TARGET_TRAITS[target].runnerKey],
            message: `${describeNode(node)} asks for [${machine.labels.join(", ")}], but no declared runner has ${stray ? `"${stray}"` : "all of these"}, so it would wait in the queue.`,
            fix: meant ? `Did you mean "${meant}"?` : "Correct the labels, or declare the runner.",
          };
        }
      }
    }
  },
};

/** A runner is in a group whether or not its declaration says so, so groups count only once one is declared. */
function labelsToDeclare({ labels }: Machine, known: readonly string[]): string[] {
  const isGroup = (label: string): boolean => label.startsWith("group:");
  const asked = labels.filter(
    (label) => isSettled(label) && !AUTOMATIC.test(label) && (!isGroup(label) || known.some(isGroup)),
  );
  return asked.length === 1 && asked.every(isHostedLabel) ? [] : asked;
}
