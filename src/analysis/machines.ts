import type { Machine } from "../model/plan/machines";

export function describeMachine({ labels, selfHosted }: Machine): string {
  return `the ${selfHosted ? "self-hosted" : "GPU"} runner [${labels.join(", ")}]`;
}

/** Whether others have to wait for it. */
export function isScarce({ selfHosted, gpus }: Machine): boolean {
  return selfHosted || gpus > 0;
}
