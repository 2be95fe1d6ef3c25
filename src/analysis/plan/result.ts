import { unique } from "../../common/objects";
import { entryOf } from "../../expr/github/operators";
import { refsIn, visitData } from "../../expr/walk";
import { listed } from "../describe";
import type { Occasion } from "../events/occasion";
import type { Plan, PlannedLane } from "./types";

export function toPlan(
  { triggered, reason, concurrency, assumed }: Pick<Plan, "triggered" | "reason" | "concurrency" | "assumed">,
  lanes: readonly PlannedLane[],
): Plan {
  const idsOf = (wanted: PlannedLane["status"]): string[] =>
    lanes.flatMap(({ id, status }) => (status === wanted ? [id] : []));
  const costs = lanes.map(({ gpuMinutes }) => gpuMinutes);
  return {
    triggered,
    reason,
    concurrency,
    lanes,
    running: idsOf("runs"),
    skipped: idsOf("skipped"),
    depends: idsOf("depends"),
    gpuMinutes: costs.includes(null) ? null : costs.reduce<number>((sum, cost) => sum + cost!, 0),
    assumed: triggered ? assumed : [],
  };
}

/** Names the variables that `deciders` read and the occasion does not set. */
export function unsetVariables(deciders: unknown, { vars }: Occasion): string[] {
  const names = refsIn(deciders).flatMap(([context, name]) =>
    context?.toLowerCase() === "vars" && name ? [name] : [],
  );
  visitData(deciders, (node) => {
    const name =
      node.kind === "call" &&
      node.name === "build.env" &&
      node.args[0]?.kind === "literal" &&
      String(node.args[0].value);
    if (name && !/^(BUILDKITE|INPUT_)/.test(name)) names.push(name);
  });
  const unset = unique(names).filter((name) => entryOf(vars, name) === undefined);
  if (unset.length === 0) return [];
  return [unset.length > 1 ? `the variables ${listed(unset)} are not set` : `the variable ${unset[0]} is not set`];
}
