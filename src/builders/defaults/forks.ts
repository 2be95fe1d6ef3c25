import { actionIs, eventLabelIs, IS_FORK, pullRequestField } from "../../expr/facts";
import { allOf, anyOf, negate } from "../../expr/logic";
import { expression, type Node, pathOf } from "../../expr/node";
import { nodesIn } from "../../expr/walk";
import type { Lane } from "../../model/lane";
import { DEFAULT_HOSTED_RUNNER, isSelfHosted, type Route } from "../../model/runner";
import { canSeeForks, isPullRequestTrigger } from "../../model/trigger";
import type { PipelineContext } from "../build-context";
import type { ForkPolicy } from "../lane-options";

/** Keeps a fork's pull request off self-hosted runners, unless a label or a command has just approved its commit. */
export function guardAgainstForks<Work extends Pick<Lane, "when" | "routes">>(
  lane: Work,
  own: ForkPolicy | undefined,
  { triggers, commanded, forks }: PipelineContext,
): Work & Pick<Lane, "heldBack"> {
  const policy = own ?? forks;
  if (policy === "allow" || !canSeeForks(triggers) || !lane.routes.some(({ runner }) => isSelfHosted(runner)))
    return lane;
  const label = typeof policy === "object" ? policy.label : undefined;
  const unapproved = unapprovedFork(label, policy === "skip" ? undefined : commanded);
  const hosted = lane.routes.find(({ runner }) => !isSelfHosted(runner));
  if (hosted && policy !== "skip") return { ...lane, routes: sendTo(hosted, unapproved, lane.routes) };
  return {
    ...lane,
    when: expression(allOf(lane.when?.$node, negate(unapproved))),
    ...(policy !== "skip" && {
      heldBack: { when: expression(allOf(lane.when?.$node, unapproved)), ...(label !== undefined && { label }) },
    }),
  };
}

/** The fork's branch may have got commits since the merge. Another lane's output may name it too. */
const MAY_LEAD_TO_FORK =
  /^(github\.head_ref|github\.event(\.pull_request(\.head(?!\.sha$).*)?)?|needs\.[^.]+\.outputs.*)$/i;

/** A merge approves a fork's commit, so a held lane that is meant for closed pull requests runs after one. */
export function admittingMerges(
  lane: Lane,
  own: Lane["when"],
  { triggers, targets, commanded, env }: PipelineContext,
): Lane {
  // Buildkite builds no closed pull request.
  if (!lane.heldBack || targets.includes("buildkite")) return lane;
  const pulls = triggers.filter(isPullRequestTrigger);
  const isForClosing = pulls.length > 0 && pulls.every(({ types }) => types?.join() === "closed");
  if (!isForClosing && !pathsRead(own).includes("github.event.pull_request.merged")) return lane;
  const work = { ...lane, when: undefined, heldBack: undefined };
  if (pathsRead([work, env]).some((path) => MAY_LEAD_TO_FORK.test(path))) return lane;
  const unapproved = allOf(unapprovedFork(lane.heldBack.label, commanded), negate(pullRequestField("merged")));
  return {
    ...lane,
    when: expression(allOf(own?.$node, negate(unapproved))),
    heldBack: { ...lane.heldBack, when: expression(allOf(own?.$node, unapproved)) },
  };
}

/** Asking whether it is a fork, as the caches do, is no reading. */
function pathsRead(data: unknown): string[] {
  const asking = nodesIn(expression(IS_FORK));
  return nodesIn(data).flatMap((node) => (asking.includes(node) ? [] : (pathOf(node) ?? [])));
}

/** For a lane that must always report. The lanes that lowering adds share its runners, and run the pull request's runtime. */
export function hostedForForks(routes: readonly Route[], { triggers, commanded }: PipelineContext): readonly Route[] {
  if (!canSeeForks(triggers) || !routes.some(({ runner }) => isSelfHosted(runner))) return routes;
  const hosted = routes.find(({ runner }) => !isSelfHosted(runner)) ?? { runner: DEFAULT_HOSTED_RUNNER };
  return sendTo(hosted, unapprovedFork(undefined, commanded), routes);
}

export function unapprovedFork(label: string | undefined, commanded: Node | undefined): Node {
  // The label stays on through later pushes, so only the event that adds it counts.
  const labeled = label === undefined ? undefined : allOf(actionIs("labeled"), eventLabelIs(label));
  return allOf(IS_FORK, labeled && negate(labeled), commanded && negate(commanded));
}

function sendTo(hosted: Route, unapproved: Node, routes: readonly Route[]): Route[] {
  if (routes[0] !== hosted) return [{ runner: hosted.runner, when: expression(unapproved) }, ...routes];
  return [{ runner: hosted.runner, when: expression(anyOf(hosted.when?.$node, unapproved)) }, ...routes.slice(1)];
}
