import { unique } from "../../common/objects";
import { type Node, nodeOf, pathOf } from "../../expr/node";
import { someNode } from "../../expr/walk";
import { listed } from "../describe";
import type { Rule } from "../rule";
import { describePush, factsOf, membershipOf, samplePushes } from "../sample-runs";

export const neverSupersedes: Rule<"never-supersedes"> = {
  id: "never-supersedes",
  summary: "Cancelling concurrency whose group is unique to each push",
  *find({ workflow, groupings }) {
    for (const grouping of groupings) {
      const { concurrency, lane } = grouping;
      if (!concurrency.cancelInProgress) continue;
      const pushes = samplePushes(workflow!);
      const stranded = pushes.filter((push) => {
        const [first, second] = [1, 2].map((count) => membershipOf(grouping, factsOf(workflow!, push, count)));
        return first && second?.cancels && first.group !== second.group;
      });
      const group = nodeOf(concurrency.group);
      // A group that is chosen by the branch or the event spares some pushes on purpose.
      if (stranded.length === 0 || someNode(group, ({ kind }) => kind === "and" || kind === "conditional")) continue;
      yield {
        severity: !lane && alwaysNamesTheRun(group) ? "error" : "warning",
        within: lane ? [lane] : [],
        key: ["concurrency", "group"],
        message: `Each ${listed(unique(stranded.map(describePush)), "or")} gets a concurrency group of its own, so cancel-in-progress cancels nothing there and outdated runs pile up.`,
        fix: "Key the group on github.ref, not on the run or the commit. In a definition, use supersede().",
      };
    }
  },
};

function alwaysNamesTheRun(group: Node): boolean {
  const parts = group.kind === "template" ? group.parts : [group];
  return parts.some((part) => typeof part !== "string" && /^github\.run_(id|number)$/.test(pathOf(part) ?? ""));
}
