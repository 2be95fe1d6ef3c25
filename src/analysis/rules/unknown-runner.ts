import { unique } from "../../common/objects";
import { nearest } from "../../common/suggest";
import { allNodes, describeNode, nodesFor } from "../../model/nodes";
import { isHostedLabel } from "../../model/hosted-labels";
import { Facts } from "../evaluate/facts";
import { declaredLabels, isSettled, runnersWith } from "../machines";
import type { Rule } from "../rule";
import { workOf } from "../step-work";
import { everyMachine } from "../subject";

// A self-hosted runner gives itself these, so nobody has to declare them.
const AUTOMATIC = /^(linux|windows|macos|x64|arm|arm64)$/i;

export const unknownRunner: Rule<"unknown-runner"> = {
  id: "unknown-runner",
  summary: "Labels that no declared runner has, when runners are declared",
  *find({ declared, runners }) {
    if (runners.length === 0) return;
    const reported = new Set<unknown>();
    for (const target of declared.targets) {
      const fleet = { target, runners };
      const known = unique(runners.flatMap((runner) => declaredLabels(runner, target)));
      for (const node of known.length > 0 ? allNodes(nodesFor(target, declared.nodes)) : []) {
        if ((node.kind !== "lane" && node.kind !== "command") || reported.has(node.origin)) continue;
        for (const machine of everyMachine(
          node.kind === "lane" ? node : workOf("", node, declared),
          new Facts(),
          fleet,
        )) {
          const labels = machine.labels.filter((label) => !AUTOMATIC.test(label) && label !== "queue=default");
          const isHosted = labels.length === 1 && isHostedLabel(labels[0]!);
          if (isHosted || labels.length === 0 || !isSettled(machine) || runnersWith(labels, fleet).length > 0) continue;
          const stray = labels.find((label) => runnersWith([label], fleet).length === 0);
          const meant = stray && nearest(stray, known);
          reported.add(node.origin);
          yield {
            severity: "warning",
            within: [node],
            key: [target === "github" ? "runs-on" : "agents"],
            message: `${describeNode(node)} asks for [${machine.labels.join(", ")}], but no declared runner has ${stray ? `"${stray}"` : "all of these"}, so it would wait in the queue.`,
            fix: meant ? `Did you mean "${meant}"?` : "Correct the labels, or declare the runner.",
          };
        }
      }
    }
  },
};
