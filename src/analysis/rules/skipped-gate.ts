import { checksStatus } from "../../expr/logic";
import { nodeOf } from "../../expr/node";
import { refsIn } from "../../expr/walk";
import type { Lane } from "../../model/lane";
import { flattenSteps, type Step } from "../../model/step";
import { listed } from "../describe";
import type { Truth } from "../evaluate/explore";
import { Facts } from "../evaluate/facts";
import { LaneOutcomes } from "../plan/lanes";
import type { Rule } from "../rule";

const GATE_NAME =
  /gate|green|success|succeed|pass|status|result|required|complete|conclu|done|finish|final|(?<![a-z])(all|ok|ci)(?![a-z])/i;
const IDLE_LINE = /^\s*(#.*|(echo|printf)\b[^|>;&`]*|true|:|exit 0)?\s*$/;
const CAN_FAIL = /exit[ (]1|--exit-status|jq -e|^\s*(test |\[|false\b)/m;
// What a script that only looks at results is made of.
const JUDGING_LINE =
  /^\s*($|[#)}[(:]|\w+=|(if|then|else|elif|fi|for|do|done|case|esac|echo|printf|exit|test|set|jq|grep|true|false)\b|["'$&|])/;
const CHECKED_EVENTS = ["pull_request", "pull_request_target", "merge_group", "push"];

export const skippedGate: Rule<"skipped-gate"> = {
  id: "skipped-gate",
  summary: "A job that only gathers results and is skipped, so green, when one fails",
  *find({ workflow, jobs }) {
    const canBeRequired = workflow?.triggers.some(({ event }) => CHECKED_EVENTS.includes(event));
    for (const lane of jobs) {
      if (lane.needs.length === 0 || lane.call || lane.role) continue;
      if (lane.steps.some((step) => step.kind === "action" && !isAllsGreen(step))) continue;
      const steps = flattenSteps(lane.steps);
      const judges =
        steps.every((step) => isAllsGreen(step) || consistsOf(JUDGING_LINE, step)) &&
        steps.some(canFail) &&
        readsResults(lane);
      const standsIn =
        canBeRequired &&
        steps.every((step) => consistsOf(IDLE_LINE, step)) &&
        (GATE_NAME.test(`${lane.id} ${typeof lane.name === "string" ? lane.name : ""}`) || readsResults(lane)) &&
        !jobs.some(({ needs }) => needs.includes(lane.id));
      // One that runs only after a failure reports it, and is no gate.
      if ((!judges && !standsIn) || runsAfter(lane, jobs) === false) continue;
      const unseen = lane.needs.filter((id) => runsAfter(lane, jobs, id) === false);
      if (unseen.length === 0) continue;
      const names = listed(unseen.length > 3 ? [...unseen.slice(0, 2), "another lane"] : unseen, "or");
      yield {
        severity: judges && !checksStatus(lane.when?.$node) ? "error" : "warning",
        within: [lane],
        key: [lane.when ? "if" : "needs"],
        message: `Lane "${lane.id}" only gathers results, but it is skipped when ${names} fails, and a skipped check counts as passed.`,
        fix: "Give it if: always(), and fail it unless every result is success or skipped. In a definition, use allGreen().",
      };
    }
  },
};

/** Whether it runs when all that it needs have run, and have succeeded but for `failed`. */
function runsAfter(lane: Lane, jobs: readonly Lane[], failed?: string): Truth {
  const before = jobs
    .filter(({ id }) => lane.needs.includes(id))
    .map((job) => ({ ...job, needs: [], when: undefined }));
  const results = failed === undefined ? {} : { [failed]: "failure" as const };
  return new LaneOutcomes([...before, lane], { facts: new Facts([{ "always()": true }]), results }).of(lane.id).runs;
}

function readsResults({ env, steps }: Lane): boolean {
  return refsIn([env, steps]).some(
    ([context, id, part]) => context === "needs" && (id === undefined || part?.toLowerCase() === "result"),
  );
}

function isAllsGreen(step: Step): boolean {
  return step.kind === "action" && step.uses.includes("alls-green");
}

function canFail(step: Step): boolean {
  return isAllsGreen(step) || CAN_FAIL.test(scriptOf(step));
}

function consistsOf(line: RegExp, step: Step): boolean {
  return (
    step.kind === "run" &&
    scriptOf(step)
      .split("\n")
      .every((text) => line.test(text))
  );
}

/** With a word in place of each expression. */
function scriptOf(step: Step): string {
  const script = nodeOf(step.kind === "run" ? step.script : "");
  if (script.kind !== "template") return script.kind === "literal" ? String(script.value) : "value";
  return script.parts.map((part) => (typeof part === "string" ? part : "value")).join("");
}
