import { relative, resolve, sep } from "node:path";
import type { Config } from "../builders/config";
import { hasErrors, type Problem, type Report, reportInto } from "../common/problem";
import type { Lane } from "../model/lane";
import { lanesOf } from "../model/nodes";
import type { Pipeline } from "../model/pipeline";
import { readLock } from "../pins/lock";
import { ACTIONLINT_CONFIGS, actionlintConfig, type LintFacts } from "./actionlint";
import { digest, Store } from "./cache";
import { pipelinesOf, runnersOf } from "./config";
import { applyChanges, type Change, readExisting, staleFiles } from "./disk";
import { FilePlan } from "./file-plan";
import { hasHeader, headerFor } from "./header";
import { renderPipeline } from "./render";
import { vendoredFiles } from "./vendor";
import { actionsIn, refuseReverts, WRITTEN_ACTIONS, writtenActionsText } from "./written-actions";

export interface SynthOptions {
  /** The project's root. Headers name sources from here. */
  readonly root: string;
  /** Works out the changes and makes none. */
  readonly check?: boolean;
  /** The caller has seen to whatever a bot has moved in the workflows. */
  readonly bumpsAreTaken?: boolean;
  /** What stands in for entries of the config's `pipelines` that were not run, by their places. */
  readonly spared?: ReadonlyMap<number, readonly Made[]>;
}

export interface SynthResult {
  readonly problems: readonly Problem[];
  /** How many findings of the checks are not among the problems, because their pipelines' files stay as they are. */
  readonly oldFindings: number;
  /** Empty when there is an error. Paths are from `outdir`. */
  readonly changes: readonly Change[];
  readonly outdir: string;
  /** For each entry of `pipelines`, what can stand in for it, if anything can. Empty when there is an error. */
  readonly made: readonly (readonly Made[] | undefined)[];
  /** Nothing was done, because a spared entry has to run after all. */
  readonly needsSpared?: boolean;
}

/** What one pipeline made. It holds no file's text, so it can spare work but never supply a byte. */
export interface Made {
  readonly name: string;
  /** A digest of its model. */
  readonly key: string;
  /** A digest of what it took from outside the pipeline: the pins and the declared runners. */
  readonly setting: string;
  readonly digests: Readonly<Record<string, string>>;
  readonly actions: readonly (readonly [workflow: string, uses: readonly string[]])[];
  readonly runtime: readonly string[];
  readonly lint: LintFacts;
  readonly findings: number;
}

/** The one function behind `npx projen` and `lanewright synth`. On any error it changes no file. */
export function synthesize(config: Config, { root, check, bumpsAreTaken, spared }: SynthOptions): SynthResult {
  const entries = pipelinesOf(config);
  const runners = runnersOf(config);
  const outdir = resolve(root, config.outdir ?? ".");
  const problems: Problem[] = [];
  const report = reportInto(problems);
  const cache = new Store<Made>(root, `models-${digest(outdir)}`);
  const lock = readLock(root);
  const setting = digest(JSON.stringify([lock, runners]));
  const plan = new FilePlan(outdir, report);
  const all: Made[] = [];
  const callers: Lane[] = [];
  let oldFindings = 0;

  const stillHolds = (made: Made): boolean =>
    made.setting === setting &&
    Object.entries(made.digests).every(([path, wanted]) => digest(readExisting(outdir, path) ?? "") === wanted);

  function takeOver(made: Made, pipeline?: Pipeline): void {
    for (const path of Object.keys(made.digests)) plan.claim(path, pipeline ?? made);
    oldFindings += made.findings;
    cache.keep(made.key, made);
    all.push(made);
  }

  /** Returns what it made, unless that has a problem, which has to be shown again. */
  function render(pipeline: Pipeline, header: string, key: string): Made | undefined {
    const { files, problems: found, findings, runtime, lint } = renderPipeline(pipeline, header, runners, lock);
    const changed = [...files].filter(([path, text]) => plan.write(path, text, pipeline));
    problems.push(...found);
    // Warnings that nothing has changed about would bury those about the edit.
    if (changed.length > 0 || hasErrors(findings)) problems.push(...findings);
    else oldFindings += findings.length;
    const digests = Object.fromEntries([...files].map(([path, text]) => [path, digest(text)]));
    const actions = actionsIn(files);
    const made = { name: pipeline.name, key, setting, digests, actions, runtime, lint, findings: findings.length };
    all.push(made);
    if (found.length > 0) return undefined;
    cache.keep(key, made);
    return made;
  }

  /** Returns what can stand in for the pipeline's definition. */
  function make(pipeline: Pipeline): Made | undefined {
    const header = headerFor(sourceOf(pipeline, root));
    const key = check && cache.isEmpty ? "" : digest(header + JSON.stringify(pipeline));
    let made = cache.get(key);
    if (made && stillHolds(made)) takeOver(made, pipeline);
    else made = render(pipeline, header, key);
    const calling = lanesOf(pipeline.nodes).filter(({ call }) => call?.asksAbout);
    callers.push(...calling);
    return calling.length > 0 || pipeline.readsFiles ? undefined : made;
  }

  const nothingDone = { problems, oldFindings: 0, changes: [], outdir, made: [] };
  if (![...(spared?.values() ?? [])].flat().every(stillHolds)) return { ...nothingDone, needsSpared: true };
  const made: (readonly Made[] | undefined)[] = [];
  for (const [place, pipelines] of entries.entries()) {
    const standIns = spared?.get(place);
    // Only its definition has a line for the error.
    if (standIns?.some(({ digests }) => Object.keys(digests).some((path) => plan.isClaimed(path))))
      return { ...nothingDone, needsSpared: true };
    for (const one of standIns ?? []) takeOver(one);
    const fresh = pipelines.map(({ model }) => make(model));
    made.push(standIns ?? (fresh.every((one) => one !== undefined) ? fresh : undefined));
  }

  planSharedFiles(plan, all, outdir);
  if (!bumpsAreTaken) refuseReverts(plan.changes, outdir, report);
  if (!hasErrors(problems)) refuseMissingCallees(callers, plan.paths, report);
  if (hasErrors(problems)) return nothingDone;

  const changes = [...plan.changes, ...staleFiles(outdir, plan.paths)];
  if (!check) {
    applyChanges(outdir, changes);
    cache.save();
  }
  return { problems, oldFindings, changes, outdir, made };
}

export function sourceOf({ origin }: Pipeline, root: string): string | undefined {
  const file = origin.locate()?.file;
  return file && relative(root, file).replaceAll(sep, "/");
}

/** The runtime, actionlint's config and the record of actions, to which every pipeline adds. */
function planSharedFiles(plan: FilePlan, all: readonly Made[], outdir: string): void {
  for (const name of new Set(all.flatMap(({ runtime }) => runtime)))
    for (const [path, text] of vendoredFiles(name)) plan.write(path, text);
  const lintConfig = actionlintConfig(all.map(({ lint }) => lint));
  const hasOwnLintConfig = ACTIONLINT_CONFIGS.some(
    (path) => !hasHeader(readExisting(outdir, path) ?? headerFor(undefined)),
  );
  if (lintConfig !== undefined && !hasOwnLintConfig) plan.write(ACTIONLINT_CONFIGS[0], lintConfig);
  const written = writtenActionsText(new Map(all.flatMap(({ actions }) => actions)));
  if (written !== undefined) plan.write(WRITTEN_ACTIONS, written);
}

function refuseMissingCallees(callers: readonly Lane[], written: ReadonlySet<string>, report: Report): void {
  for (const { id, origin, call } of callers) {
    if (!written.has(call!.uses.replace(/^\.\//, "")))
      report(origin, `Lane "${id}" calls ${call!.uses}, which is not written. Add that pipeline to the config.`);
  }
}
