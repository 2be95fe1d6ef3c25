import { fileURLToPath } from "node:url";

/** What stack traces call the built library. Its bytecode holds this name, so it cannot be a path of the building machine. */
export const LIBRARY_IN_STACKS = "lanewright/dist/library.js";

/** A file of the built package. This module is in dist/ once built, and in src/common/ under test. */
export function builtUrl(path: string): string {
  return new URL(import.meta.url.endsWith(".ts") ? `../../dist/${path}` : path, import.meta.url).href;
}

export function builtPath(path: string): string {
  return fileURLToPath(builtUrl(path));
}
