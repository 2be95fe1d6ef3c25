import type { Lane } from "../../model/lane";
import { allNodes, describeNode } from "../../model/nodes";
import type { Step } from "../../model/step";
import { describeMachine, isScarce } from "../machines";
import type { Rule } from "../rule";

export const missingTimeout: Rule<"missing-timeout"> = {
  id: "missing-timeout",
  summary: "A self-hosted job without a timeout",
  *find(subject) {
    for (const lane of subject.jobs) {
      if (hasTimeout(lane) || lane.steps.every(hasTimeout)) continue;
      const machine = subject.machinesOf(lane).find(isScarce);
      if (!machine) continue;
      yield {
        severity: "warning",
        within: [lane],
        key: ["runs-on"],
        message: `Lane "${lane.id}" has no timeout, so a hang holds ${describeMachine(machine)} for six hours.`,
        fix: subject.isYaml ? "Give it timeout-minutes." : 'Give it a timeout, such as timeout: "1h".',
      };
    }

    const { declared } = subject;
    for (const node of allNodes(declared.nodes)) {
      if (node.kind !== "command" || node.attributes.timeout_in_minutes !== undefined) continue;
      // An agent that hands its jobs to Slurm leaves the limit to that.
      if (/slurm/i.test(JSON.stringify([node.attributes.agents, declared.buildkite?.agents]))) continue;
      const machine = subject.agentsOf(node).find(isScarce);
      if (!machine) continue;
      yield {
        severity: "warning",
        within: [node],
        key: ["agents"],
        message: `${describeNode(node)} has no timeout, so a hang holds ${describeMachine(machine)} until someone cancels it, unless the pipeline's settings give a default.`,
        fix: "Give it timeout_in_minutes.",
      };
    }
  },
};

function hasTimeout({ timeoutMinutes }: Lane | Step): boolean {
  return timeoutMinutes !== undefined;
}
