import { join } from "node:path";
import { readText } from "../host/files";
import type { Host } from "../host/host";
import { policyInForce } from "../priority/policy/load";
import { NEUTRAL_POLICY, type Policy, type Warn } from "../priority/policy/model";
import type { PlanSpec } from "./spec";

/** Where the policy's lines are, from the repository's root. A typed policy lives in the spec. */
export function policyPath({ policy }: PlanSpec, specFile: string): string {
  // The runtime runs from a copy of .lanewright/ outside the checkout.
  return typeof policy === "string" ? policy : [".lanewright", ...specFile.split(/[\\/]/).slice(-2)].join("/");
}

export async function loadPolicy(spec: PlanSpec, specFile: string, host: Host, warn: Warn): Promise<Policy> {
  if (spec.policy === undefined) return NEUTRAL_POLICY;
  const path = policyPath(spec, specFile);
  if (typeof spec.policy !== "string") {
    return policyInForce(host, { path, source: readText(specFile, "the spec"), under: "policy" }, warn);
  }
  return policyInForce(
    host,
    { path, source: readText(join(host.env.GITHUB_WORKSPACE ?? "", path), "the policy") },
    warn,
  );
}
