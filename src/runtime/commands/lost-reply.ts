import { ApiError } from "../clients/api-error";

/** Whether a write failed in a way that leaves open whether the service carried it out. */
export function mayHaveApplied(error: unknown): boolean {
  return error instanceof ApiError && error.outcomeUnknown;
}
