import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../../common/errors";
import type { Problem } from "../../common/problem";
import type { Pipeline } from "../../model/pipeline";
import { withRuntimeRestored } from "../../targets/github/restore-runtime";
import { loadPipelineFile } from "../../targets/read";

/** A file's pipeline, or why it cannot be read. */
export interface YamlFile {
  readonly pipeline?: Pipeline;
  readonly errors: readonly Problem[];
}

export const PIPELINE_FOLDERS = [".github/workflows", ".buildkite"];

export function isYaml(path: string): boolean {
  return /\.ya?ml$/i.test(path);
}

/** The YAML files in a folder and below it. */
export function yamlIn(folder: string): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { withFileTypes: true })
    .toSorted((one, other) => (one.name < other.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return ["node_modules", ".git"].includes(entry.name) ? [] : yamlIn(path);
      return isYaml(path) ? [path] : [];
    });
}

/** Reads files and folders that a user named. Other kinds of YAML are passed over in a folder, and refused by name. */
export function loadPaths(paths: readonly string[]): Iterable<YamlFile> {
  const missing = paths.find((path) => !statSync(path, { throwIfNoEntry: false }));
  if (missing !== undefined) throw new InputError(`There is no file ${missing}.`);
  const files = paths.flatMap((path) => (statSync(path).isDirectory() ? yamlIn(path) : [path]));
  return loadYaml([...new Set(files)], new Set(paths));
}

/** Each file is read when its turn comes, so a caller need not hold them all. */
export function* loadYaml(files: readonly string[], named: ReadonlySet<string> = new Set()): Iterable<YamlFile> {
  for (const file of files) {
    const { pipeline, problems, isOtherYaml } = loadPipelineFile(file);
    const readFromRoot = (path: string): string | undefined => readIfThere(join(dirname(file), "../..", path));
    if (pipeline) yield { pipeline: withRuntimeRestored(pipeline, readFromRoot), errors: [] };
    else if (!isOtherYaml || named.has(file)) yield { errors: problems.filter(({ severity }) => severity === "error") };
  }
}

export function readIfThere(path: string): string | undefined {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : undefined;
}
