import type { Pipeline } from "./pipeline";
import type { Runner } from "./runner";

/** The default export of `lanewright.config.ts`. */
export interface Config {
  /** Every pipeline to write. A generated file that none of them makes is removed. `ciCommands` gives a list. */
  readonly pipelines: readonly (Pipeline | readonly Pipeline[])[];
  /** Every runner that you operate. With this list, synth warns of a lane whose labels none of them has. */
  readonly runners?: readonly Runner[];
  /** The folder that holds `.github`, `.buildkite` and `.lanewright`, from the project's root. The default is the root itself. */
  readonly outdir?: string;
}

/** Types the default export of `lanewright.config.ts`. */
export function defineConfig(config: Config): Config {
  return config;
}
