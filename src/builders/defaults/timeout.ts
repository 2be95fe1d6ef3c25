import { GITHUB_LIMITS } from "../../common/limits";
import { SELF_HOSTED_TIMEOUT_MINUTES } from "../../model/runner";
import { flattenSteps, type Step } from "../../model/step";

/** An hour. Steps whose own timeouts would fill it get it on top of those, as far as any runner allows. */
export function defaultTimeout(steps: readonly Step[]): number {
  const own = flattenSteps(steps).map(({ timeoutMinutes }) =>
    typeof timeoutMinutes === "number" ? timeoutMinutes : 0,
  );
  const sum = own.reduce((total, minutes) => total + minutes, 0);
  if (sum < SELF_HOSTED_TIMEOUT_MINUTES) return SELF_HOSTED_TIMEOUT_MINUTES;
  return Math.min(sum + SELF_HOSTED_TIMEOUT_MINUTES, GITHUB_LIMITS.hostedJobMinutes);
}
