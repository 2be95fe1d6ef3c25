import { allOf, checksStatus } from "../../../expr/logic";
import { expression, type Node } from "../../../expr/node";
import type { Lane } from "../../../model/lane";

/** The lane, run only when `condition` holds too. */
export function narrow(lane: Lane, condition: Node): Lane {
  return { ...lane, when: expression(allOf(lane.when?.$node, condition)) };
}

/** GitHub skips a job whose needs were skipped, so a condition on the whole run is needed on these jobs alone. */
export function decidesAlone({ needs, when }: Lane): boolean {
  return needs.length === 0 || checksStatus(when?.$node);
}
