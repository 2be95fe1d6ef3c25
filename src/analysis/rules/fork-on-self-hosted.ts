import { counted } from "../../common/counted";
import { mapTests, TRUE } from "../../expr/logic";
import { expression, type Node, pathOf } from "../../expr/node";
import { refsIn } from "../../expr/walk";
import { GITHUB_EVENTS } from "../../model/github-schema";
import type { Lane } from "../../model/lane";
import { downstreamOf } from "../../model/nodes";
import { isSelfHosted } from "../../model/runner";
import { flattenSteps } from "../../model/step";
import { written } from "../../model/describe";
import { type Filters, typesOf } from "../../model/events/filters";
import { githubFacts } from "../../model/events/github";
import { LaneOutcomes } from "../../model/plan/lanes";
import { StepOrder } from "../../model/step-order";
import { describeMachine } from "../machines";
import { planPipeline } from "../plan";
import type { Hit, Rule } from "../rule";
import type { Subject } from "../subject";

// What a stranger can do alone. Adding a label takes a maintainer.
const OWN_ACTIONS = [
  "opened",
  "synchronize",
  "reopened",
  "edited",
  "ready_for_review",
  "created",
  "submitted",
  "completed",
];
const ON_MERGE_COMMIT = ["pull_request", "pull_request_review", "pull_request_review_comment"];
const PRIVILEGED = ["pull_request_target", "issue_comment", "workflow_run"];

const ASKS_WHO =
  /actor|sender|\.user\b|author_association|head_repository|\.owner\b|review\.state|head\.(label|repo\.id)|\.private/i;
const NAMES_SOMEONE = /(actor|\.login)$/;
const VOUCHES = /auth|allow|trust|member|permi|approv|extern|fork|collab|maintainer|access|(?<![a-z])gate(?!way)/i;

const A_FORKS_RUN = { "github.event.workflow_run.event": "pull_request" };

export const forkOnSelfHosted: Rule<"fork-on-self-hosted"> = {
  id: "fork-on-self-hosted",
  summary: "A fork's code on a self-hosted runner with no guard",
  *find(subject) {
    yield* inImportedBuildkite(subject);
    const { declared, workflow, jobs } = subject;
    if (!workflow) return;
    const reported = new Set<Lane>();
    for (const trigger of workflow.triggers) {
      const { event } = trigger;
      const isPrivileged = PRIVILEGED.includes(event);
      if (!isPrivileged && !ON_MERGE_COMMIT.includes(event)) continue;
      const candidates = jobs.filter(
        (lane) =>
          (isPrivileged ? checksOutPullRequest(lane) : declared.imported || isUnvetted(lane)) &&
          subject.machinesOf(lane).some(({ selfHosted }) => selfHosted),
      );
      if (candidates.length === 0) continue;
      const guarded = guardedAmong(jobs);
      for (const action of actionsOf(trigger)) {
        const facts = githubFacts(workflow, trigger, { event, action, fork: true, labels: [] }).with(A_FORKS_RUN);
        const outcomes = new LaneOutcomes(jobs, { facts });
        for (const lane of candidates) {
          const outcome = outcomes.of(lane.id);
          if (reported.has(lane) || outcome.runs === false || guarded.has(lane)) continue;
          const machine = subject.machinesOf(lane, outcome.facts).find(({ selfHosted }) => selfHosted);
          if (!machine) continue;
          reported.add(lane);
          yield {
            severity: "warning",
            within: [lane],
            key: ["runs-on"],
            message: `On ${event}, lane "${lane.id}" runs a fork's code on ${describeMachine(machine)}, and nothing in the workflow holds it back.`,
            fix: !isPrivileged
              ? "Run it only if github.event.pull_request.head.repo.full_name == github.repository, or behind a label or an environment with reviewers."
              : "Check who asked before it runs, or put it behind an environment with reviewers.",
          };
        }
      }
    }
  },
};

/** A queue's name does not say whose it is, so this goes by declared runners. One guard serves the whole file. */
function* inImportedBuildkite(subject: Subject): Iterable<Hit> {
  const { declared, runners } = subject;
  if (!declared.imported || !declared.targets.includes("buildkite")) return;
  const order = new StepOrder(declared.nodes);
  const own = order.nodes.flatMap((step) => {
    if (step.kind !== "command") return [];
    const machine = subject.agentsOf(step).find(({ selfHosted }) => selfHosted);
    return machine ? [{ step, machine }] : [];
  });
  if (own.length === 0) return;
  const { running } = planPipeline(declared, { event: "pull_request", fork: true }, runners);
  const reached = own.filter(({ step }) => running.includes(order.idOf(step)));
  const [first] = reached;
  if (!first) return;
  yield {
    severity: "warning",
    within: [first.step],
    key: ["agents"],
    message: `If the pipeline's settings build forks, a fork's code runs in ${counted(reached.length, "step")} on your agents, starting here on ${describeMachine(first.machine)}.`,
    fix: subject.isYaml
      ? "Give those steps if: build.pull_request.repository.fork != true."
      : 'Run "npx lanewright safeguard".',
  };
}

/** The builders guard the runners that they know to be self-hosted, unless told forks: "allow". */
function isUnvetted({ routes }: Lane): boolean {
  return routes.some(({ runner }) => runner.kind === "unknown") && !routes.some(({ runner }) => isSelfHosted(runner));
}

function actionsOf(trigger: Filters): string[] {
  const types: readonly string[] = typesOf(trigger) ?? GITHUB_EVENTS[trigger.event].types;
  return OWN_ACTIONS.filter((action) => types.includes(action));
}

/** These events check out the default branch unless a step asks for more. */
function checksOutPullRequest({ steps }: Lane): boolean {
  return flattenSteps(steps).some((step) => {
    if (step.kind === "run") return /gh pr checkout|git fetch.*pull\//.test(written(step.script));
    const isCheckout = step.kind === "action" && /^actions\/checkout@/i.test(step.uses);
    return isCheckout && /head(?!s\/)|refs\/pull|merge_commit/i.test(written(step.with?.ref));
  });
}

/** A test that keeps one account out, such as a bot's, lets every stranger in. */
function unlessItBars(test: Node): Node {
  const barsOne = test.kind === "compare" && test.operator === "!=" && test.right.kind === "literal";
  return barsOne && NAMES_SOMEONE.test(pathOf(test.left) ?? "") ? TRUE : test;
}

/** Who may pass is often decided by a script, so anything that looks like such a decision is given the benefit of the doubt. */
function guardedAmong(jobs: readonly Lane[]): Set<Lane> {
  const guards = new Set(jobs.filter(asksWho));
  const vouching = jobs.flatMap((lane) => (guards.has(lane) || VOUCHES.test(lane.id) ? lane.id : []));
  return new Set([...guards, ...downstreamOf(vouching, jobs)]);
}

function asksWho({ when, routes, github }: Lane): boolean {
  const paths = refsIn([when && expression(mapTests(when.$node, unlessItBars)), routes]).map((path) => path.join("."));
  const asks = paths.some((path) => ASKS_WHO.test(path) || (path.startsWith("needs.") && VOUCHES.test(path)));
  return asks || github?.environment !== undefined;
}
