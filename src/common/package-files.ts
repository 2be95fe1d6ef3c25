import { fileURLToPath } from "node:url";

/** A path in the built package. This module is in dist/ once built, and in src/common/ under test. */
export function builtPath(path: string): string {
  return fileURLToPath(new URL(import.meta.url.endsWith(".ts") ? `../../dist/${path}` : path, import.meta.url));
}
