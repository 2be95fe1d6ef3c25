import type { Lane } from "../../model/lane";
import { gpuOf } from "../../model/runner";
import type { LaneOptions } from "../lane-options";
import { runtimeDraft } from "../steps/runtime";
import { defineStep, type Step } from "../steps/step";

export function gpuProof({ routes }: Lane, options: LaneOptions["gpuCheck"]): Step[] {
  const gpu = gpuOf(routes);
  if (!gpu || options === false) return [];
  const args = [
    `--vendor=${gpu.vendor}`,
    `--count=${Math.min(...routes.map(({ runner }) => runner.gpu?.count ?? gpu.count))}`,
    ...(options?.wait === undefined ? [] : [`--wait=${options.wait}`]),
    ...(options?.maxUsedMib === undefined ? [] : [`--max-used-mib=${options.maxUsedMib}`]),
  ];
  return [defineStep((context) => runtimeDraft({ command: "gpu", name: "Prove the GPUs", args }, context))];
}
