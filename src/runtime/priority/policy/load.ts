import type { Host } from "../../host/host";
import { readFromBase } from "./base-branch";
import { NEUTRAL_POLICY, type Policy, type Warn } from "./model";
import { parsePolicy, parsePolicyUnder } from "./parse";

export interface OwnPolicy {
  /** From the repository's root. */
  readonly path: string;
  /** This commit's text. */
  readonly source: string;
  /** The key that holds the policy, where the file holds more. */
  readonly under?: string;
}

/** The policy that counts for this run: on a pull request the base branch's, so that authors cannot raise their score. */
export async function policyInForce(host: Host, { path, source, under }: OwnPolicy, warn: Warn): Promise<Policy> {
  const read = (text: string, name: string, report?: Warn): Policy | undefined =>
    under ? parsePolicyUnder(under, text, name, report) : parsePolicy(text, name, report);
  const { pullRequest } = host.run;
  // A fault in a pull request's own copy should stop it now, and not every run after the merge.
  const own = read(source, path, pullRequest ? undefined : warn) ?? NEUTRAL_POLICY;
  if (!pullRequest) return own;
  const { baseBranch } = pullRequest;
  const text = await readFromBase(host, path);
  const base = text === undefined ? undefined : read(text, text === source ? path : `${path} (on ${baseBranch})`, warn);
  if (base) return base;
  await host.annotate(
    "notice",
    `${baseBranch} has no policy in ${path} yet, so every job scores 0 until this is merged.`,
  );
  return { ...NEUTRAL_POLICY, jobFields: own.jobFields };
}
