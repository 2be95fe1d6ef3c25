import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError } from "../common/errors";
import { slug } from "../expr/names";

export const CONFIG_FILE = "lanewright.config.ts";
export const PROJENRC_FILE = ".projenrc.ts";

/** What `npx projen` runs in a project that init set up. */
export const PROJENRC_COMMAND = "lanewright projenrc";

export const cacheFolder = (root: string): string => join(root, "node_modules/.cache/lanewright");

/** The nearest folder at or above `start` that has a config. */
export function findRoot(start: string): string {
  const root = foldersFrom(start).find((folder) => existsSync(join(folder, CONFIG_FILE)));
  if (root !== undefined) return root;
  throw new InputError(`There is no ${CONFIG_FILE} in ${start} or above it. Run "npx lanewright init" to make one.`);
}

/** A project's root and its config. With `--config`, the current folder is the root. */
export function locateConfig(given: string | undefined, rootOf = findRoot): { root: string; file: string } {
  if (given !== undefined) return { root: process.cwd(), file: resolve(given) };
  const root = rootOf(process.cwd());
  return { root, file: join(root, CONFIG_FILE) };
}

/** The nearest folder at or above the current one that has any of these. The file system's root is no project. */
export function nearestWith(names: readonly string[]): string | undefined {
  const folders = foldersFrom(process.cwd()).slice(0, -1);
  return folders.find((folder) => names.some((name) => existsSync(join(folder, name))));
}

export function isConfigFile(file: string): boolean {
  return /\.config\.[cm]?[jt]s$|^\.projenrc\./.test(basename(file));
}

export function isAtOrAbove(folder: string, other: string): boolean {
  return foldersFrom(other).includes(folder);
}

/** A folder and those above it, nearest first. The last is the file system's root. */
export function foldersFrom(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...foldersFrom(dirname(folder))];
}

/** `name` for the config at the output's root, and `name-ml` for one in `ml/`, so that each config has its own. */
export function namedForConfig(name: string, config: string): string {
  const words = slug(config.replace(/(lanewright)?(\.config)?\.[cm]?[jt]s$/, "")).slice(0, 60);
  return words ? `${name}-${words}` : name;
}
