import { compact, toList } from "../common/objects";
import { asDataMap, type Data } from "../expr/node";
import type { Gpu } from "./runner";

/** What a user may say of the GPU check. */
export interface GpuCheck {
  readonly wait?: string;
  readonly maxUsedMib?: number;
}

/** The flags of `lanewright gpu`, by their names. */
export function gpuCheckFlags(
  { vendor, accelerator }: Gpu,
  count: number | undefined,
  { wait, maxUsedMib }: GpuCheck,
): Readonly<Record<string, string | number | undefined>> {
  const { variable, health } = accelerator ?? {};
  return compact({ vendor, variable, health, count, wait, "max-used-mib": maxUsedMib });
}

/** The folder of the Buildkite plugin that runs the check before a command step. */
export const GPU_CHECK_PLUGIN = "gpu-check";

export function isGpuCheckPlugin(name: string): boolean {
  return name.startsWith("./.lanewright/") && name.endsWith(`/${GPU_CHECK_PLUGIN}`);
}

/** How many GPUs that plugin asks for, if it is among a step's `plugins`. */
export function gpusCheckedBy(plugins: Data | undefined): number | undefined {
  const entries = toList<Data>(plugins).flatMap((plugin) => Object.entries(asDataMap(plugin)));
  const [, options] = entries.find(([name]) => isGpuCheckPlugin(name)) ?? [];
  return Number(asDataMap(options).count) || undefined;
}
