import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { format, type Options, resolveConfig } from "prettier";
import { freeName } from "../../common/names";
import type { Pipeline } from "../../model/pipeline";
import { modelsOf } from "../../synth/config";
import { CONFIG_FILE } from "../../synth/places";
import { applyChanges } from "../../synth/disk";
import { loadConfig } from "../../synth/load";
import { TSCONFIG } from "../init/templates";

const EMPTY_CONFIG = 'import { defineConfig } from "lanewright";\n\nexport default defineConfig({ pipelines: [] });\n';

/** The repository that pipelines are imported into. */
export class Project {
  private readonly names: Set<string>;
  private readonly makers: Map<string, string>;

  private constructor(
    readonly root: string,
    /** Where synth writes. */
    readonly outdir: string,
    readonly hasConfig: boolean,
    readonly style: Options,
    pipelines: readonly Pipeline[],
  ) {
    // On macOS and Windows, names that differ in case are one file.
    this.names = new Set(pipelines.map(({ name }) => name.toLowerCase()));
    this.makers = new Map(
      pipelines.flatMap(({ name, files }) => Object.values(files).map((path) => [path.toLowerCase(), name])),
    );
  }

  /** Its root is the nearest folder with a config or, failing that, the git repository's root or the current folder. */
  static async open(start: string): Promise<Project> {
    const root = realpathSync(folderWith(CONFIG_FILE, start) ?? folderWith(".git", start) ?? start);
    const file = join(root, CONFIG_FILE);
    process.chdir(root);
    const config = existsSync(file) ? await loadConfig(file, root) : undefined;
    const style = (await resolveConfig(join(root, "ci/pipeline.ts"), { editorconfig: true }).catch(() => null)) ?? {};
    return new Project(
      root,
      resolve(root, config?.outdir ?? "."),
      config !== undefined,
      style,
      config ? modelsOf(config) : [],
    );
  }

  /** The name of the pipeline that already makes this file. */
  makerOf(path: string): string | undefined {
    return this.makers.get(path.toLowerCase());
  }

  /** A name that no pipeline has, and no file in `ci/`. */
  freeName(wanted: string, isTaken: (name: string) => boolean): string {
    const hasFile = (name: string): boolean =>
      lstatSync(join(this.root, `ci/${name}.ts`), { throwIfNoEntry: false }) !== undefined;
    return freeName(wanted, "-", (name) => this.names.has(name.toLowerCase()) || hasFile(name) || isTaken(name));
  }

  claim({ name, files }: Pipeline): void {
    this.names.add(name.toLowerCase());
    for (const path of Object.values(files)) this.makers.set(path.toLowerCase(), name);
  }

  /** Writes all of the files or none. False if the config has no list that the pipelines could be added to. */
  async add(sources: ReadonlyMap<string, string>): Promise<boolean> {
    const files = new Map([...sources].map(([name, source]) => [`ci/${name}.ts`, source]));
    if (!this.hasConfig && !existsSync(join(this.root, "ci/tsconfig.json"))) files.set("ci/tsconfig.json", TSCONFIG);
    const config = await this.configWith([...sources.keys()]);
    if (config !== undefined) files.set(CONFIG_FILE, config);
    applyChanges(
      this.root,
      [...files].map(([path, after]) => ({ path, before: undefined, after })),
    );
    return config !== undefined;
  }

  /** The user's own layout stays, unless it is prettier's anyway. */
  private async configWith(names: readonly string[]): Promise<string | undefined> {
    const before = this.hasConfig ? readFileSync(join(this.root, CONFIG_FILE), "utf8") : EMPTY_CONFIG;
    const { registerPipelines } = await import("../../importer/register");
    const plain = before.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
    const after = registerPipelines(plain, names);
    if (after === undefined) return undefined;
    const tidy = (text: string): Promise<string> =>
      format(text, { printWidth: 120, ...this.style, parser: "babel-ts", plugins: [], endOfLine: "lf" });
    const text = !this.hasConfig || (await tidy(plain)) === plain ? await tidy(after) : after;
    return (
      (before.startsWith("\uFEFF") ? "\uFEFF" : "") + (before.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text)
    );
  }
}

function folderWith(entry: string, start: string): string | undefined {
  if (existsSync(join(start, entry))) return start;
  return dirname(start) === start ? undefined : folderWith(entry, dirname(start));
}
