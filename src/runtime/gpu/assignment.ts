import { existsSync } from "node:fs";
import type { Environment, Gpu, Reading } from "./gpu";

/** The GPUs that one variable names, by number or by UUID. */
export interface Assignment {
  readonly variable: string;
  readonly ids: readonly string[];
}

/** Undefined when the variable leaves every GPU visible. */
export function assignmentIn(env: Environment, variable: string): Assignment | undefined {
  const value = env[variable]?.trim();
  if (value === undefined || value.toLowerCase() === "all") return undefined;
  const ids = value.split(",").map((id) => id.trim());
  // As in CUDA itself, the list ends at the first entry that names nothing.
  const end = ids.findIndex((id) => /^(|-\d+|none|void|NoDevFiles)$/i.test(id));
  return { variable, ids: [...new Set(end < 0 ? ids : ids.slice(0, end))] };
}

/** The assigned GPUs in the assignment's order. `byNumber` says which GPU a number means. */
export function select(
  gpus: readonly Gpu[],
  { variable, ids }: Assignment,
  byNumber: (number: number) => Gpu | undefined,
): Reading {
  if (ids.length === 0) return { gpus: [], problems: [`${variable} hides every GPU.`] };
  const byUuid = (id: string): Gpu | undefined =>
    gpus.find(({ uuid }) => uuid?.toLowerCase().startsWith(id.toLowerCase()));
  const found = ids.map((id) => (/^\d+$/.test(id) ? byNumber(Number(id)) : byUuid(id)));
  return {
    gpus: [...new Set(found.filter((gpu) => gpu !== undefined))],
    problems: ids.filter((_, at) => !found[at]).map((id) => `${variable} names GPU ${id}, which is not there.`),
  };
}

export function inContainer(env: Environment): boolean {
  return (
    Boolean(env.KUBERNETES_SERVICE_HOST || env.container) || ["/.dockerenv", "/run/.containerenv"].some(existsSync)
  );
}
