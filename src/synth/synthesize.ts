import { relative, resolve, sep } from "node:path";
import type { Config } from "../builders/config";
import { Origin } from "../common/origin";
import { hasErrors, type Problem, type Report, reportInto } from "../common/problem";
import type { Lane } from "../model/lane";
import { lanesOf } from "../model/nodes";
import type { Pipeline } from "../model/pipeline";
import { readLock } from "../pins/lock";
import { ACTIONLINT_CONFIGS, actionlintConfig } from "./actionlint";
import { type CacheEntry, digest, SynthCache } from "./cache";
import { pipelinesOf, runnersOf } from "./config";
import { applyChanges, type Change, readExisting, staleFiles } from "./disk";
import { hasHeader, headerFor } from "./header";
import { refusalOf } from "./ownership";
import { renderPipeline } from "./render";
import { vendoredFiles } from "./vendor";
import { refuseReverts, WRITTEN_ACTIONS, writtenActionsText } from "./written-actions";

export interface SynthOptions {
  /** The project's root. Headers name sources from here. */
  readonly root: string;
  /** Works out the changes and makes none. */
  readonly check?: boolean;
  /** The caller has seen to whatever a bot has moved in the workflows. */
  readonly bumpsAreTaken?: boolean;
}

export interface SynthResult {
  readonly problems: readonly Problem[];
  /** Empty when there is an error. Paths are from `outdir`. */
  readonly changes: readonly Change[];
  readonly outdir: string;
}

/** The one function behind `npx projen` and `lanewright synth`. On any error it changes no file. */
export function synthesize(config: Config, { root, check = false, bumpsAreTaken }: SynthOptions): SynthResult {
  const pipelines = pipelinesOf(config);
  const runners = runnersOf(config);
  const outdir = resolve(root, config.outdir ?? ".");
  const problems: Problem[] = [];
  const cache = new SynthCache(root, outdir);
  const lock = readLock(root);
  const lockDigest = digest(JSON.stringify(lock));
  const plan = new Plan(outdir, reportInto(problems));

  const callers: Lane[] = [];

  const made = pipelines.map(({ model: pipeline }) => {
    callers.push(...lanesOf(pipeline.nodes).filter(({ call }) => call?.asksAbout));
    const header = headerFor(sourceOf(pipeline, root));
    const key = digest(header + lockDigest + JSON.stringify([pipeline, runners]));
    const known = cache.get(key);
    if (
      known &&
      Object.entries(known.digests).every(([path, wanted]) => digest(readExisting(outdir, path) ?? "") === wanted)
    ) {
      for (const path of Object.keys(known.digests)) plan.claim(path, pipeline);
      cache.keep(key, known);
      return known;
    }
    const { files, problems: found, runtime, lint } = renderPipeline(pipeline, header, runners, lock);
    const entry: CacheEntry = {
      digests: Object.fromEntries([...files].map(([path, text]) => [path, digest(text)])),
      runtime,
      lint,
    };
    for (const [path, text] of files) plan.write(path, text, pipeline);
    problems.push(...found);
    if (found.length === 0) cache.keep(key, entry);
    return entry;
  });

  for (const name of new Set(made.flatMap(({ runtime }) => runtime)))
    for (const [path, text] of vendoredFiles(name)) plan.write(path, text, undefined);
  const lintConfig = actionlintConfig(made.map(({ lint }) => lint));
  const hasOwnLintConfig = ACTIONLINT_CONFIGS.some(
    (path) => !hasHeader(readExisting(outdir, path) ?? headerFor(undefined)),
  );
  if (lintConfig !== undefined && !hasOwnLintConfig) plan.write(ACTIONLINT_CONFIGS[0], lintConfig, undefined);
  if (!bumpsAreTaken) refuseReverts(plan.changes, outdir, reportInto(problems));
  const written = writtenActionsText(plan.paths, plan.changes, outdir);
  if (written !== undefined) plan.write(WRITTEN_ACTIONS, written, undefined);

  if (!hasErrors(problems)) refuseMissingCallees(callers, plan.paths, reportInto(problems));

  if (hasErrors(problems)) return { problems, changes: [], outdir };
  const changes = [...plan.changes, ...staleFiles(outdir, plan.paths)];
  if (!check) {
    applyChanges(outdir, changes);
    cache.save();
  }
  return { problems, changes, outdir };
}

function refuseMissingCallees(callers: readonly Lane[], written: ReadonlySet<string>, report: Report): void {
  for (const { id, origin, call } of callers) {
    if (!written.has(call!.uses.replace(/^\.\//, "")))
      report(origin, `Lane "${id}" calls ${call!.uses}, which is not written. Add that pipeline to the config.`);
  }
}

export function sourceOf({ origin }: Pipeline, root: string): string | undefined {
  const file = origin.locate()?.file;
  return file && relative(root, file).replaceAll(sep, "/");
}

/** The files that the pipelines make, and how the disk differs from them. */
class Plan {
  readonly changes: Change[] = [];
  readonly paths = new Set<string>();
  // On macOS and Windows, names that differ in case are one file.
  private readonly owners = new Map<string, string | undefined>();

  constructor(
    private readonly outdir: string,
    private readonly report: Report,
  ) {}

  claim(path: string, pipeline: Pipeline | undefined): void {
    const rival = this.owners.get(path.toLowerCase());
    if (rival && pipeline)
      this.report(
        pipeline.origin,
        `Pipelines "${rival}" and "${pipeline.name}" both make ${path}. Rename one, or list it only once.`,
      );
    this.owners.set(path.toLowerCase(), pipeline?.name);
    this.paths.add(path);
  }

  write(path: string, after: string, pipeline: Pipeline | undefined): void {
    this.claim(path, pipeline);
    const change = { path, before: readExisting(this.outdir, path), after };
    if (change.before === after) return;
    const refusal = refusalOf(change, pipeline);
    if (refusal)
      this.report(pipeline?.origin ?? new Origin({ file: resolve(this.outdir, path), line: 1, column: 1 }), refusal);
    this.changes.push(change);
  }
}
