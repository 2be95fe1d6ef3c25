import { unique } from "../../common/objects";
import { nodeOf } from "../../expr/node";
import { someNode } from "../../expr/walk";
import { listed } from "../describe";
import type { Rule } from "../rule";
import { alwaysHolds, describePush, factsOf, membershipOf, samplePushes } from "../sample-runs";

// Each value that differs between the sample pushes has one of these in its name.
const VARIES = /sha|run_id|run_number|after|head_commit/i;

export const neverSupersedes: Rule<"never-supersedes"> = {
  id: "never-supersedes",
  summary: "Cancelling concurrency whose group is unique to each push",
  *find({ workflow, groupings }) {
    for (const grouping of groupings) {
      const { concurrency, lane } = grouping;
      if (!concurrency.cancelInProgress || !VARIES.test(JSON.stringify([concurrency.group, lane?.matrix]))) continue;
      const pushes = samplePushes(workflow!);
      const stranded = pushes.filter((push) => {
        const [first, second] = [1, 2].map((count) => membershipOf(grouping, factsOf(workflow!, push, count)));
        return first && second?.cancels && first.group !== second.group;
      });
      const group = nodeOf(concurrency.group);
      // A group that is chosen by the branch or the event spares some pushes on purpose.
      if (stranded.length === 0 || someNode(group, ({ kind }) => kind === "and" || kind === "conditional")) continue;
      yield {
        severity: !lane && alwaysHolds(grouping, "github.run_id", "github.run_number") ? "error" : "warning",
        within: lane ? [lane] : [],
        key: ["concurrency", "group"],
        message: `Each ${listed(unique(stranded.map(describePush)), "or")} gets a concurrency group of its own, so cancel-in-progress cancels nothing there and outdated runs pile up.`,
        fix: "Key the group on github.ref, not on the run or the commit. In a definition, use supersede().",
      };
    }
  },
};
