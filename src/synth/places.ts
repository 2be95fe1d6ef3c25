import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../common/errors";

export const CONFIG_FILE = "lanewright.config.ts";

/** What `npx projen` runs in a project that init set up. */
export const PROJENRC_COMMAND = "lanewright projenrc";

export const cacheFolder = (root: string): string => join(root, "node_modules/.cache/lanewright");

/** The nearest folder at or above `start` that has a config. */
export function findRoot(start: string): string {
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, CONFIG_FILE))) return folder;
    if (folder === dirname(folder))
      throw new InputError(
        `There is no ${CONFIG_FILE} in ${start} or above it. Run "npx lanewright init" to make one.`,
      );
  }
}
