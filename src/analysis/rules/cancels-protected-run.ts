import { unique } from "../../common/objects";
import { listed } from "../describe";
import type { Rule } from "../rule";
import { alwaysHolds, describePush, factsOf, membershipOf, samplePushes, USUAL_DEFAULT_BRANCHES } from "../sample-runs";

const PROTECTED: Readonly<Record<string, string | undefined>> = {
  schedule: "scheduled",
  merge_group: "merge-queue",
  workflow_dispatch: "manual",
};

export const cancelsProtectedRun: Rule<"cancels-protected-run"> = {
  id: "cancels-protected-run",
  summary: "A scheduled, merge-queue or manual run that a push can cancel",
  *find({ workflow, groupings }) {
    const triggers = workflow?.triggers.filter(({ event }) => PROTECTED[event]) ?? [];
    for (const grouping of groupings) {
      if (!grouping.concurrency.cancelInProgress || triggers.length === 0) continue;
      // Runs of different events never share a group that names the event.
      if (alwaysHolds(grouping, "github.event_name")) continue;
      const clashes = samplePushes(workflow!).flatMap((push) => {
        const newer = membershipOf(grouping, factsOf(workflow!, push, 2));
        if (!newer?.cancels || !newer.isKnown) return [];
        return triggers.flatMap((trigger) => {
          const isDefault = USUAL_DEFAULT_BRANCHES.includes(push.branch);
          const branch = trigger.event === "workflow_dispatch" || isDefault ? push.branch : "main";
          const older = membershipOf(grouping, factsOf(workflow!, { trigger, branch }, 1));
          return older?.group === newer.group ? [{ push, event: trigger.event }] : [];
        });
      });
      if (clashes.length === 0) continue;
      const kinds = unique(clashes.map(({ event }) => PROTECTED[event]!));
      yield {
        // A cancelled check throws its pull request out of the queue.
        severity: clashes.some(({ event }) => event === "merge_group") ? "error" : "warning",
        within: grouping.lane ? [grouping.lane] : [],
        key: ["concurrency", "group"],
        message: `A ${describePush(clashes[0]!.push)} cancels a ${listed(kinds, "or")} run in progress: they share this group, and the newer run's cancel-in-progress decides.`,
        fix: "Put github.event_name in the group. In a definition, use supersede().",
      };
    }
  },
};
