import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DependencyType } from "projen/lib/dependencies.js";
import type { Project } from "projen/lib/project.js";

/** A project that manages package.json uninstalls what its projenrc does not list, and then cannot load that projenrc. */
export function keepInstalled(project: Project): void {
  const file = join(project.outdir, "package.json");
  if (!project.tryFindFile("package.json") || project.deps.tryGetDependency("lanewright") || !existsSync(file)) return;
  const manifest = JSON.parse(readFileSync(file, "utf8")) as Record<string, Record<string, string> | undefined>;
  const source = manifest.devDependencies?.lanewright ?? manifest.dependencies?.lanewright;
  if (source !== undefined) project.deps.addDependency(`lanewright@${source}`, DependencyType.BUILD);
}
