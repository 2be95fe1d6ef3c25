import { join } from "node:path";

export const CONFIG_FILE = "lanewright.config.ts";

/** What `npx projen` runs in a project that init set up. */
export const PROJENRC_COMMAND = "lanewright projenrc";

export const cacheFolder = (root: string): string => join(root, "node_modules/.cache/lanewright");
