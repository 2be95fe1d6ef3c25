import { someNode } from "../../expr/walk";
import { canHold } from "../evaluate/explore";
import { Facts } from "../evaluate/facts";
import type { Rule } from "../rule";
import { describeMachine } from "../subject";

const AFTER_A_CANCEL = new Facts([{ "always()": true, "cancelled()": true, "success()": false, "failure()": false }]);

// GitHub gives any cancelled job this long to end.
const GRACE_MINUTES = 5;

export const uncancellableJob: Rule<"uncancellable-job"> = {
  id: "uncancellable-job",
  summary: "always() on a self-hosted job in a workflow that cancels",
  *find(subject) {
    for (const lane of subject.jobs) {
      const { when, timeoutMinutes, concurrency } = lane;
      if (!when || !(concurrency?.cancelInProgress || subject.workflow!.concurrency?.cancelInProgress)) continue;
      if (typeof timeoutMinutes === "number" && timeoutMinutes <= GRACE_MINUTES) continue;
      const saysAlways = someNode(when.$node, (node) => node.kind === "call" && node.name.toLowerCase() === "always");
      const machine = saysAlways && canHold(when.$node, AFTER_A_CANCEL) && subject.scarceMachineOf(lane);
      if (!machine) continue;
      yield {
        severity: "warning",
        within: [lane],
        key: ["if"],
        message: `Lane "${lane.id}" has always(), so a cancel does not stop it: a superseded run keeps ${describeMachine(machine)}, and the newer run waits.`,
        fix: "Use !cancelled() in place of always(). It too runs after a failure or a skip.",
      };
    }
  },
};
