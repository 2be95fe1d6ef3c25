import { givenPullRequest, tidy } from "../../../expr/buildkite/at-upload";
import { IS_PULL_REQUEST } from "../../../expr/buildkite/facts";
import { allOf, anyOf, knownTruth, negate, TRUE } from "../../../expr/logic";
import type { Data, Node } from "../../../expr/node";
import { ifChanged } from "./if-changed";
import { liesWithin } from "./path-cover";

/** What the pipeline's triggers ask of a build. */
export interface Triggered {
  readonly pullRequests: Node;
  readonly others: Node;
  /** The pull request trigger's path filter. */
  readonly paths: readonly string[] | undefined;
}

/** One of the steps that a node becomes because `if_changed` cannot be made conditional. At most one of them runs. */
export interface Variant {
  readonly keySuffix: string;
  readonly ifChanged?: Data;
  /** The step's `if`, given what the node itself asks. */
  condition(own: Node): Node;
}

export const UNCONDITIONAL: Variant = { keySuffix: "", condition: (own) => allOf(TRUE, own) };

/** A pull request has to match both the trigger's paths and the node's, and a step has one filter. Often the node's say it all. */
export function needsTwoFilters({ paths }: Triggered, ownPaths: readonly string[] | undefined): boolean {
  return paths !== undefined && ownPaths !== undefined && !liesWithin(ownPaths, paths);
}

/**
 * `if_changed` compares with the base branch, which is right for a pull request alone: a push may hold several commits,
 * and a manual build changes nothing. Those would be skipped and turn green, so they get a step with no filter.
 */
export function variantsOf(
  triggered: Triggered,
  ownPaths: readonly string[] | undefined,
  filtered: boolean,
): Variant[] {
  const { pullRequests, others } = triggered;
  const paths = filtered ? (ownPaths ?? triggered.paths) : undefined;
  if (!paths || knownTruth(pullRequests) === false)
    return [{ keySuffix: "", condition: (own) => tidy(allOf(anyOf(pullRequests, others), own)) }];
  const takesEveryPullRequest = knownTruth(givenPullRequest(pullRequests, true)) === true;
  const unfiltered = (own: Node): Node =>
    tidy(
      takesEveryPullRequest
        ? allOf(negate(IS_PULL_REQUEST), givenPullRequest(allOf(others, own), false))
        : allOf(negate(pullRequests), others, own),
    );
  const onlyPullRequests = knownTruth(others) === false;
  return [
    {
      keySuffix: onlyPullRequests ? "" : "-pr",
      ifChanged: ifChanged(paths),
      condition: (own) => tidy(allOf(pullRequests, givenPullRequest(own, true))),
    },
    ...(onlyPullRequests ? [] : [{ keySuffix: "", condition: unfiltered }]),
  ];
}
