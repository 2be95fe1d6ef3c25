import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { printMessage } from "../../common/stderr";
import { PROJENRC_FILE } from "../../synth/places";
import { createFiles } from "./create";
import { ignoreNodeModules, keepPackageFilesInCommit } from "./gitignore";
import { installProjen, isPlugAndPlay } from "./install-projen";
import { PROJENRC, TASKS } from "../../importer/setup/templates";

const runNext = (command: string): string =>
  `Next, run "${isPlugAndPlay() ? "yarn" : "npx"} ${command}", and commit what it writes.`;

// It brings the TypeScript compiler, which a project without a projenrc has no use for.
const loadEditor = () => import("../../importer/setup/projenrc");

/** Makes `npx projen` in the current folder write the pipelines, and says what to do next. */
export async function setUpProjen(): Promise<string> {
  const file = findProjenrc();
  if (file === undefined && !existsSync(".projen")) {
    createFiles({ [PROJENRC_FILE]: PROJENRC, ".projen/tasks.json": TASKS });
    ignoreNodeModules();
    await installProjen();
    keepPackageFilesInCommit();
    return runNext("projen");
  }
  if (file === undefined || !/\.[cm]?[jt]s$/.test(file))
    return 'This projen project is not written in JavaScript, so run "npx lanewright synth" to write the pipelines, or add that command to its default task.';
  const { hasComponent, withComponent } = await loadEditor();
  const source = readFileSync(file, "utf8");
  if (hasComponent(source)) return runNext("projen");
  const changed = withComponent(source);
  if (changed === undefined)
    return `Next, import { Lanewright } from "lanewright/projen" in ${file}, add "new Lanewright(project)" before its synth(), and run "npx projen".`;
  writeFileSync(file, changed);
  printMessage(`added the Lanewright component to ${file}`);
  return runNext("projen");
}

/** What to do next in a project that is set up already, with projen or without. */
export async function nextStep(): Promise<string> {
  const file = findProjenrc();
  const usesProjen = file !== undefined && (await loadEditor()).hasComponent(readFileSync(file, "utf8"));
  return runNext(usesProjen ? "projen" : "lanewright synth");
}

function findProjenrc(): string | undefined {
  return readdirSync(".").find((file) => /^\.projenrc\.([cm]?[jt]s|py|json)$/.test(file));
}
