import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, extname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { BuildFailure, BuildOptions, Loader, Plugin } from "esbuild";
import { Origin } from "../common/origin";
import { builtUrl } from "../common/package-files";
import { DefinitionError, formatProblems } from "./report";

export interface Bundle {
  readonly code: string;
  readonly map: () => string;
}

const OWN_PLACE = /import\.meta|__dirname|__filename/;

/** A user's TypeScript file and all that it imports as one module. `onSources` hears of the files, also after an error. */
export async function bundleTypeScript(
  file: string,
  root: string,
  outfile: string,
  onSources?: (files: string[]) => void,
): Promise<Bundle> {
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
    // The builders have to be those of the program that reads their model.
    alias: {
      lanewright: builtUrl("index.js"),
      "lanewright/projen": builtUrl("projen.js"),
      "lanewright/testing": builtUrl("testing.js"),
    },
    external: ["file://*"],
    sourcemap: "external",
    sourcesContent: false,
    metafile: onSources !== undefined,
    treeShaking: false,
    legalComments: "none",
    // V8 keeps a script's tagged templates in a list that it searches, which takes seconds in one large bundle.
    supported: { "template-literal": false },
    logLevel: "silent",
    banner: {
      js: `import{createRequire as __lanewright}from"node:module";const require=__lanewright(${JSON.stringify(file)});`,
    },
  } satisfies BuildOptions;

  const run = async (plugins: Plugin[]): Promise<Bundle> => {
    const { build } = createRequire(import.meta.url)("esbuild") as typeof import("esbuild");
    const { outputFiles, metafile } = await build({ ...options, plugins });
    onSources?.(Object.keys(metafile?.inputs ?? {}).map((path) => resolve(root, path)));
    const named = (name: string): (typeof outputFiles)[number] => outputFiles.find(({ path }) => path === name)!;
    return { code: named(outfile).text, map: () => named(`${outfile}.map`).text };
  };
  try {
    // A plugin costs a round trip for each file, so it is used only when some file asks where it is.
    const plain = await run([]);
    return OWN_PLACE.test(plain.code) ? await run([keepOwnPlaces]) : plain;
  } catch (error) {
    const places = (error as Partial<BuildFailure>).errors?.map(({ text, location }) => ({
      message: text,
      file: resolve(root, location?.file ?? file),
      line: location?.line ?? 1,
      column: (location?.column ?? 0) + 1,
    }));
    if (!places) throw error;
    onSources?.([file, ...places.map((place) => place.file)]);
    throw new DefinitionError(
      formatProblems(
        places.map(({ message, ...place }) => ({ severity: "error", message, origin: new Origin(place) })),
        root,
      ),
    );
  }
}

/** In a bundle, `import.meta` and `__dirname` would name the bundle. Their values go on the first line, so that no line moves. */
const keepOwnPlaces: Plugin = {
  name: "own-places",
  setup(builder) {
    builder.onLoad({ filter: /\.[cm]?[jt]s$/ }, ({ path }) => {
      const text = readFileSync(path, "utf8");
      if (!OWN_PLACE.test(text)) return undefined;
      const meta = `const __ownMeta=${JSON.stringify({ url: pathToFileURL(path).href, dirname: dirname(path), filename: path })};`;
      const names = ["dirname", "filename"].filter((name) => !new RegExp(`(const|let|var)\\s+__${name}\\b`).test(text));
      const body = text
        .replace(/^\uFEFF?#!.*/, "")
        .replace(/\bimport\.meta(?=\.(url|dirname|filename)\b)/g, "  __ownMeta");
      return {
        contents: meta + names.map((name) => `const __${name}=__ownMeta.${name};`).join("") + body,
        loader: extname(path).slice(-2) as Loader,
      };
    });
  },
};
