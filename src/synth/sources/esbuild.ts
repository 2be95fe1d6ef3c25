import { createRequire } from "node:module";
import type * as Esbuild from "esbuild";

let started: typeof Esbuild | undefined;

/** esbuild, with its process under way. */
export function esbuild(): typeof Esbuild {
  if (started) return started;
  started = createRequire(import.meta.url)("esbuild") as typeof Esbuild;
  // Go's collector takes a third of a large build at its default setting. Only esbuild's process is to inherit this.
  const { env } = process;
  process.env = { GOGC: "600", ...env };
  void started.transform("");
  process.env = env;
  return started;
}

/** Its process keeps the memory of its largest build. The next call of `esbuild` starts another. */
export async function stopEsbuild(): Promise<void> {
  await started?.stop();
  started = undefined;
}
