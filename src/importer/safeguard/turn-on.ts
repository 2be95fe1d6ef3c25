import { readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { describeProject } from "../../analysis/diff/report";
import { readIfThere } from "../../analysis/yaml-files";
import type { Config } from "../../builders/config";
import type { Pipeline } from "../../builders/pipeline";
import { ExpectedError, InputError } from "../../common/errors";
import { printMessage } from "../../common/stderr";
import { didYouMean } from "../../common/suggest";
import { errorsAmong, hasErrors, type Problem } from "../../diagnostics/problem";
import { changedFiles } from "../../synth/changed-files";
import { modelsOf, runnersOf } from "../../synth/config";
import { applyChanges, type Change } from "../../synth/disk";
import { loadConfig } from "../../synth/load";
import { CONFIG_FILE } from "../../synth/places";
import { formatProblems } from "../../synth/report";
import type { Sources } from "../../synth/sources/user-modules";
import { type SynthResult, synthesize } from "../../synth/synthesize";
import { describeTemplateInput } from "../buildkite/template-input";
import { formatCode, styleOf } from "../code/format";
import { keepingStyle } from "../code/keeping-style";
import { describeUndeclaredRunners } from "../opt-outs";
import { type Wishes, withSafeguards } from "./edit";
import { hasUndeclaredRunner, needsAllGreen, obstaclesIn, provenScripts } from "./survey";

/** What became of the imported pipelines. */
export interface Outcome {
  /** Those that were to get the safeguards, and those that have, as they were imported. */
  readonly chosen: readonly Pipeline[];
  readonly turnedOn: readonly Pipeline[];
  /** Those that get `imported: true` in a way that cannot be edited. */
  readonly missed: readonly Pipeline[];
  /** What keeps the others as imported. */
  readonly obstacles: readonly Problem[];
  /** Files that are no pipelines, and so have nothing to guard. */
  readonly templateInputs: readonly Pipeline[];
  /** The definitions afterwards, by their paths. */
  readonly sources: ReadonlyMap<string, string>;
  /** Undefined if no pipeline was chosen. */
  readonly written?: { readonly edits: number; readonly synth: SynthResult; readonly diff: string };
}

/** Edits the definitions and writes the YAML, or changes nothing. With no `names`, it takes every imported pipeline. */
export async function turnSafeguardsOn(root: string, names: readonly string[]): Promise<Outcome> {
  const loaded: Sources = new Map();
  const config = await loadConfig(join(root, CONFIG_FILE), root, { sources: loaded });
  const paths = [...loaded.keys()].filter((path) => /\.[cm]?ts$/.test(path) && !path.includes("node_modules")).sort();
  const readSources = (): Map<string, string> =>
    new Map(paths.map((path) => [relative(root, path), readFileSync(path, "utf8")]));
  const imported = importedIn(config);
  const templateInputs = names.length > 0 ? [] : imported.filter(({ model }) => describeTemplateInput(model));
  const chosen = choose(imported, names).filter((one) => !templateInputs.includes(one));
  if (chosen.length === 0)
    return { chosen, turnedOn: [], missed: [], obstacles: [], templateInputs, sources: readSources() };
  if (chosen.some(({ model }) => hasUndeclaredRunner(model)))
    throw new InputError(
      `The safeguards depend on what each runner is, so nothing was changed.\n\n${describeUndeclaredRunners(readSources())}`,
    );

  const ready = chosen.filter((one) => obstaclesIn(one).length === 0);
  const edits = await editsFor(readSources(), root, provenScripts(modelsOf(config)), {
    turnOn: namesOf(ready),
    keep: namesOf(imported.filter((one) => !ready.includes(one))),
    changesDefaults: names.length === 0 && ready.length > 0,
    needAllGreen: namesOf(ready.filter(({ model }) => needsAllGreen(model))),
  });
  const { edited, synth } = await applyAndSynthesize(edits, root);
  const [left, wanted] = [importedIn(edited), namesOf(chosen)];
  const isLeft = ({ name }: Pipeline): boolean => left.some((one) => one.name === name);
  return {
    chosen,
    turnedOn: ready.filter((one) => !isLeft(one)),
    missed: ready.filter(isLeft),
    // These are found again, since the edits have moved their lines.
    obstacles: left.filter(({ name }) => wanted.has(name)).flatMap(obstaclesIn),
    templateInputs,
    sources: readSources(),
    written: { edits: edits.length, synth, diff: diffOf(edited, synth) },
  };
}

function importedIn({ pipelines }: Config): Pipeline[] {
  return pipelines.flat().filter(({ model }) => model.imported);
}

function namesOf(pipelines: readonly Pipeline[]): Set<string> {
  return new Set(pipelines.map(({ name }) => name));
}

function choose(imported: readonly Pipeline[], names: readonly string[]): Pipeline[] {
  const known = namesOf(imported);
  const unknown = names.find((name) => !known.has(name));
  if (unknown !== undefined)
    throw new InputError(`There is no imported pipeline "${unknown}".${didYouMean(unknown, known)}`);
  return imported.filter(({ name }) => names.length === 0 || names.includes(name));
}

/** `proven` holds the scripts that can become `sh`, each as "FILE:LINE". */
async function editsFor(
  sources: ReadonlyMap<string, string>,
  root: string,
  proven: ReadonlySet<string>,
  wishes: Omit<Wishes, "isProven">,
): Promise<Change[]> {
  const style = await styleOf(root);
  const format = (code: string): Promise<string> => formatCode(code, style);
  const edits: Change[] = [];
  for (const [path, before] of sources) {
    const isProven = (line: number): boolean => proven.has(`${join(root, path)}:${line}`);
    const after = await keepingStyle(before, format, (plain) => withSafeguards(plain, { ...wishes, isProven }));
    if (after !== before) edits.push({ path, before, after });
  }
  return edits;
}

/** Takes the edits back if the YAML cannot be written from them. */
async function applyAndSynthesize(
  edits: readonly Change[],
  root: string,
): Promise<{ edited: Config; synth: SynthResult }> {
  applyChanges(root, edits);
  try {
    const edited = await loadConfig(join(root, CONFIG_FILE), root);
    const synth = synthesize(edited, { root });
    if (hasErrors(synth.problems)) throw new ExpectedError(formatProblems(errorsAmong(synth.problems), root), 2);
    return { edited, synth };
  } catch (error) {
    applyChanges(
      root,
      edits.map(({ path, before, after }) => ({ path, before: after, after: before })),
    );
    printMessage("The edits were taken back, since the YAML could not be written from them.");
    throw error;
  }
}

/** What the files that synth has just written change. */
function diffOf(config: Config, { changes, outdir }: SynthResult): string {
  const earlier = new Map(changes.map(({ path, before }) => [resolve(outdir, path), before]));
  const read = (path: string): string | undefined =>
    earlier.has(resolve(path)) ? earlier.get(resolve(path)) : readIfThere(path);
  const project = { definitions: modelsOf(config), runners: runnersOf(config), outdir, unwritten: () => changes };
  const { pipelines, others } = changedFiles({ read, changedIn: () => [] }, project);
  return describeProject(pipelines, others, project.runners);
}
