import { dependencyClosure } from "../../common/closure";
import { refsIn, visitData } from "../../expr/walk";
import type { Lane } from "../../model/lane";
import { isSelfHosted } from "../../model/runner";
import { flattenSteps } from "../../model/step";
import { type Filters, typesOf } from "../events/filters";
import { githubFacts } from "../events/github";
import { LaneOutcomes } from "../plan/lanes";
import type { Rule } from "../rule";
import { describeMachine } from "../subject";

// What a stranger can do alone. Adding a label takes a maintainer.
const OWN_ACTIONS = ["opened", "synchronize", "reopened", "edited", "ready_for_review", "created", "completed"];
const PRIVILEGED = ["pull_request_target", "issue_comment", "workflow_run"];

const ASKS_WHO = /actor|sender|\.user\b|author_association|head_repository|\.owner\b|review\.state/i;
const VOUCHES = /auth|allow|trust|member|permi|approv|extern|fork|collab|maintainer|access|gate(?!way)/i;

export const forkOnSelfHosted: Rule<"fork-on-self-hosted"> = {
  id: "fork-on-self-hosted",
  summary: "A fork's code on a self-hosted runner with no guard",
  *find(subject) {
    const { declared, workflow, jobs } = subject;
    const reported = new Set<Lane>();
    for (const trigger of workflow?.triggers ?? []) {
      const { event } = trigger;
      if (event !== "pull_request" && !PRIVILEGED.includes(event)) continue;
      const candidates = jobs.filter(
        (lane) =>
          (event === "pull_request" ? declared.imported || isUnvetted(lane) : checksOutPullRequest(lane)) &&
          subject.machinesOf(lane).some(({ selfHosted }) => selfHosted),
      );
      for (const action of candidates.length > 0 ? actionsOf(trigger) : []) {
        const facts = githubFacts(workflow!, trigger, { event, action, fork: true, labels: [] });
        const outcomes = new LaneOutcomes(jobs, { facts });
        for (const lane of candidates) {
          const outcome = outcomes.of(lane.id);
          if (reported.has(lane) || outcome.runs === false || seemsGuarded(lane, jobs)) continue;
          const machine = subject.machinesOf(lane, outcome.facts).find(({ selfHosted }) => selfHosted);
          if (!machine) continue;
          reported.add(lane);
          yield {
            severity: "warning",
            within: [lane],
            key: ["runs-on"],
            message: `On ${event}, lane "${lane.id}" runs a fork's code on ${describeMachine(machine)}, and nothing in the workflow holds it back.`,
            fix:
              event === "pull_request"
                ? "Run it only if github.event.pull_request.head.repo.full_name == github.repository, or behind a label or an environment with reviewers."
                : "Check who asked before it runs, or put it behind an environment with reviewers.",
          };
        }
      }
    }
  },
};

/** The builders guard the runners that they know to be self-hosted, unless told forks: "allow". */
function isUnvetted({ routes }: Lane): boolean {
  return routes.some(({ runner }) => runner.kind === "unknown") && !routes.some(({ runner }) => isSelfHosted(runner));
}

function actionsOf(trigger: Filters): string[] {
  return OWN_ACTIONS.filter(
    (action) => typesOf(trigger)?.includes(action) ?? (action === "created" || action === "completed"),
  );
}

/** These events check out the default branch unless a step asks for more. */
function checksOutPullRequest({ steps }: Lane): boolean {
  return flattenSteps(steps).some((step) => {
    if (step.kind === "run") return /gh pr checkout/.test(JSON.stringify(step.script));
    const words: string[] = [];
    if (step.kind === "action" && /^actions\/checkout@/i.test(step.uses))
      visitData(
        step.with?.ref,
        (node) => words.push(JSON.stringify(node)),
        (text) => words.push(text),
      );
    return /head|refs\/pull|merge_commit/i.test(words.join());
  });
}

/** Who may pass is often decided by a script, so anything that looks like such a decision is given the benefit of the doubt. */
function seemsGuarded(lane: Lane, jobs: readonly Lane[]): boolean {
  const chain = dependencyClosure([lane], ({ needs }) => jobs.filter(({ id }) => needs.includes(id)));
  return [...chain].some((one) => {
    const paths = refsIn([one.when, one.routes]).map((path) => path.join("."));
    const asks = paths.some((path) => ASKS_WHO.test(path) || (path.startsWith("needs.") && VOUCHES.test(path)));
    return asks || one.github?.environment !== undefined || (one !== lane && VOUCHES.test(one.id));
  });
}
