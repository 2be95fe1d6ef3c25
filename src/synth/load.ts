import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import type { BuildFailure, BuildOptions, Loader, Plugin } from "esbuild";
import type { Config } from "../builders/config";
import { ExpectedError, InputError, messageOf } from "../common/errors";
import { firstUserFrame, Origin, registerBundle } from "../common/origin";
import { builtPath } from "../common/package-files";
import { didYouMean } from "../common/suggest";
import { cacheFolder } from "./cache";
import { CONFIG_FILE } from "./config";
import { DefinitionError, formatProblems } from "./report";

let loads = 0;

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

export async function loadConfig(file: string, root: string, onSources?: (files: string[]) => void): Promise<Config> {
  const { default: config } = await runTypeScript(file, root, onSources);
  if (config === undefined)
    throw new InputError(
      `${relative(root, file)} has no default export. End it in: export default defineConfig({ pipelines: [...] })`,
    );
  return config as Config;
}

/** Runs a user's TypeScript file and all that it imports as one bundle, which is several times as fast as file by file. */
export async function runTypeScript(
  file: string,
  root: string,
  onSources?: (files: string[]) => void,
): Promise<Record<string, unknown>> {
  if (!existsSync(file)) throw new InputError(`There is no file ${file}.`);
  // Inside the project, so that the bundle finds the project's packages.
  mkdirSync(cacheFolder(root), { recursive: true });
  const bundle = join(realpathSync(cacheFolder(root)), `load-${process.pid}-${loads++}.mjs`);
  const sources: string[] = [];
  const { code, map } = await compile(file, root, bundle, sources).finally(() => onSources?.(sources));
  let traces: TraceMap | undefined;
  registerBundle(bundle, ({ line, column }) => {
    const found = originalPositionFor((traces ??= new TraceMap(map())), { line, column: column - 1 });
    return found.source === null
      ? undefined
      : { file: resolve(dirname(bundle), found.source), line: found.line, column: found.column + 1 };
  });
  writeFileSync(bundle, code);
  try {
    return await import(pathToFileURL(bundle).href);
  } catch (error) {
    throw await asUsersError(error, file, root);
  } finally {
    rmSync(bundle, { force: true });
  }
}

/** What the user's code threw, at its line and without a stack. */
async function asUsersError(error: unknown, entry: string, root: string): Promise<unknown> {
  if (error instanceof ExpectedError && !(error instanceof InputError)) return error;
  // An import that fails has no frame, but its place heads the stack, with a caret under the name.
  const stack = ((error as Error | undefined)?.stack ?? "").replace(
    /^(file:.*:\d+)\n.*\n( *)\^/,
    (_, line: string, gap: string) => `    at ${line}:${gap.length + 1}\n`,
  );
  const place = firstUserFrame(stack) ?? { file: entry, line: 1, column: 1 };
  const [, module, name] =
    /^The requested module '(file:.*index\.js)' does not provide an export named '(.*)'/.exec(messageOf(error)) ?? [];
  const message =
    module && name
      ? `"lanewright" has no export "${name}".${didYouMean(name, Object.keys(await import(module)))}`
      : messageOf(error).replace(/ imported from \S+load-[\d-]+\.mjs/, "");
  return new DefinitionError(formatProblems([{ severity: "error", message, origin: new Origin(place) }], root));
}

async function compile(
  file: string,
  root: string,
  outfile: string,
  sources: string[],
): Promise<{ code: Uint8Array; map: () => string }> {
  const { build } = createRequire(import.meta.url)("esbuild") as typeof import("esbuild");
  const options = {
    entryPoints: [file],
    absWorkingDir: root,
    outfile,
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    target: `node${process.versions.node}`,
    packages: "external",
    sourcemap: "external",
    sourcesContent: false,
    treeShaking: false,
    logLevel: "silent",
    banner: {
      js: `import{createRequire as __lanewright}from"node:module";const require=__lanewright(${JSON.stringify(file)});`,
    },
    plugins: [projectPlugin(sources)],
  } satisfies BuildOptions;
  try {
    const { outputFiles } = await build(options);
    const named = (name: string) => outputFiles.find(({ path }) => path === name)!;
    return { code: named(outfile).contents, map: () => named(`${outfile}.map`).text };
  } catch (error) {
    const problems = (error as Partial<BuildFailure>).errors?.map(({ text, location }) => ({
      severity: "error" as const,
      message: text,
      origin: new Origin({
        file: resolve(root, location?.file ?? file),
        line: location?.line ?? 1,
        column: (location?.column ?? 0) + 1,
      }),
    }));
    throw problems ? new DefinitionError(formatProblems(problems, root)) : error;
  }
}

function projectPlugin(sources: string[]): Plugin {
  return {
    name: "lanewright",
    setup(builder) {
      // The builders have to be those of the program that reads their model.
      builder.onResolve({ filter: /^lanewright(\/(projen|testing))?$/ }, ({ path }) => ({
        path: pathToFileURL(builtPath(`${path.split("/")[1] ?? "index"}.js`)).href,
        external: true,
      }));
      builder.onLoad({ filter: /\.([cm]?[jt]s|json)$/ }, ({ path }) => {
        sources.push(path);
        const text = readFileSync(path, "utf8");
        if (path.endsWith(".json") || !/import\.meta|__dirname|__filename/.test(text)) return undefined;
        // In a bundle these would name the bundle. They go on the first line, so that no line moves.
        const own = `const __ownMeta=${JSON.stringify({ url: pathToFileURL(path).href, dirname: dirname(path), filename: path })};`;
        const paths = ["dirname", "filename"]
          .filter((name) => !new RegExp(`(const|let|var)\\s+__${name}\\b`).test(text))
          .map((name) => `const __${name}=__ownMeta.${name};`);
        const contents =
          own +
          paths.join("") +
          text.replace(/^\uFEFF?#!.*/, "").replace(/\bimport\.meta(?=\.(url|dirname|filename)\b)/g, "  __ownMeta");
        return { contents, loader: extname(path).slice(-2) as Loader };
      });
    },
  };
}
