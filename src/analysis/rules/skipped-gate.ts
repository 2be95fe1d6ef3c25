import { checksStatus } from "../../expr/logic";
import { refsIn } from "../../expr/walk";
import type { Lane } from "../../model/lane";
import { flattenSteps, type Step } from "../../model/step";
import { listed } from "../describe";
import { Facts } from "../evaluate/facts";
import { LaneOutcomes } from "../plan/lanes";
import type { Rule } from "../rule";

const GATE_NAME =
  /gate|green|success|succeed|pass|status|result|required|complete|conclu|done|finish|final|(?<![a-z])(all|ok|ci)(?![a-z])/i;
const IDLE_LINE = /^\s*(#.*|(echo|printf)\b[^|>;&`]*|true|:|exit 0)?\s*$/;
const CHECKED_EVENTS = ["pull_request", "pull_request_target", "merge_group", "push"];

export const skippedGate: Rule<"skipped-gate"> = {
  id: "skipped-gate",
  summary: "A job that only gathers results and is skipped, so green, when one fails",
  *find({ workflow, jobs }) {
    const canBeRequired = workflow?.triggers.some(({ event }) => CHECKED_EVENTS.includes(event));
    for (const lane of jobs) {
      if (lane.needs.length === 0 || lane.call || lane.role) continue;
      const steps = flattenSteps(lane.steps);
      const judges = judgesResults(lane, steps);
      const standsFor =
        canBeRequired &&
        !judges &&
        steps.every(doesNothing) &&
        GATE_NAME.test(`${lane.id} ${typeof lane.name === "string" ? lane.name : ""}`) &&
        !jobs.some(({ needs }) => needs.includes(lane.id));
      if (!judges && !standsFor) continue;
      const runsWith = (results: Record<string, "failure">): boolean | undefined => {
        const before = lane.needs.map((id) => ({
          ...lane,
          id,
          needs: [],
          when: undefined,
          call: { uses: "" },
          continueOnError: jobs.find((job) => job.id === id)?.continueOnError,
        }));
        return new LaneOutcomes([...before, lane], { facts: new Facts([{ "always()": true }]), results }).of(lane.id)
          .runs;
      };
      // One that runs only after a failure reports it, and is no gate.
      if (runsWith({}) === false) continue;
      const unseen = lane.needs.filter((id) => runsWith({ [id]: "failure" }) === false);
      if (unseen.length === 0) continue;
      yield {
        severity: judges && !checksStatus(lane.when?.$node) ? "error" : "warning",
        within: [lane],
        key: [lane.when ? "if" : "needs"],
        message: `Lane "${lane.id}" only gathers results, but it is skipped when ${listed(unseen.length > 3 ? [...unseen.slice(0, 2), "others"] : unseen, "or")} fails, and a skipped check counts as passed.`,
        fix: "Give it if: always(), and fail it unless every result is success or skipped. In a definition, use allGreen().",
      };
    }
  },
};

/** It reads how its needs ended in order to fail, and does no work of its own. */
function judgesResults({ env }: Lane, steps: readonly Step[]): boolean {
  const isAllsGreen = (step: Step): boolean => step.kind === "action" && /alls-green/.test(step.uses);
  const fails = (step: Step): boolean =>
    step.kind === "run" &&
    /exit 1|exit\(1\)|--exit-status|jq -e|^"(test|\[)|"(\\n)?false/.test(JSON.stringify(step.script));
  if (
    !steps.every((step) => step.kind === "run" || isAllsGreen(step)) ||
    !steps.some((step) => fails(step) || isAllsGreen(step))
  )
    return false;
  return refsIn([env, steps]).some(
    ([context, id, part]) => context === "needs" && (id === undefined || part?.toLowerCase() === "result"),
  );
}

function doesNothing(step: Step): boolean {
  return (
    step.kind === "run" &&
    typeof step.script === "string" &&
    step.script.split("\n").every((line) => IDLE_LINE.test(line))
  );
}
