import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { build, type Plugin } from "esbuild";
import { BYTECODE_FILE, LIBRARY_FILE, libraryScript } from "../../src/common/library-script";
import { licenceNotices } from "./notices";
import { dist, root, shared } from "./shared";

/** Each becomes a small module in dist/, which hands on its source's exports from the one script. */
const ENTRIES = {
  index: "src/index.ts",
  projen: "src/projen.ts",
  testing: "src/testing.ts",
  authoring: "src/cli/authoring.ts",
  "check-thread": "src/cli/analysis/check-thread.ts",
};

const external = ["esbuild", "prettier", "ts-morph", "projen"];

/** Writes the library, its loader, its entry modules and the command line. */
export async function buildLibrary(): Promise<void> {
  const launchers = { loader: "src/loader.ts", cli: "src/cli/main.ts" };
  await Promise.all([buildScript(), writeEntries(), build({ ...shared, entryPoints: launchers, outdir: dist })]);
  chmodSync(join(dist, "cli.js"), 0o755);
  // V8 would otherwise compile only the top level.
  setFlagsFromString("--no-lazy");
  const script = libraryScript();
  setFlagsFromString("--lazy");
  writeFileSync(join(dist, BYTECODE_FILE), script.createCachedData());
}

/** The script's value is a function that src/loader.ts calls. */
async function buildScript(): Promise<void> {
  const entries = Object.entries(ENTRIES).map(([name, path]) => `"${name}": () => require("./${path}")`);
  const importThroughLoader: Plugin = {
    name: "import-through-loader",
    setup: (builder) =>
      builder.onLoad({ filter: /common[\\/]import-module\.ts$/ }, () => ({
        contents: "export const importModule = __importModule;",
      })),
  };
  const { metafile } = await build({
    ...shared,
    stdin: { contents: `module.exports = { ${entries.join(", ")} };`, resolveDir: root },
    outfile: join(dist, LIBRARY_FILE),
    format: "cjs",
    banner: { js: '(function(require,__url,__importModule){"use strict";const module={};' },
    footer: { js: "return module.exports})" },
    define: { "import.meta.url": "__url" },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    external,
    plugins: [...shared.plugins, importThroughLoader],
  });
  writeFileSync(join(dist, "NOTICES.txt"), licenceNotices(root, metafile));
}

async function writeEntries(): Promise<void> {
  // This build is made only for the names of the exports.
  const options = { entryPoints: ENTRIES, outdir: dist, write: false, packages: "external" } as const;
  const { metafile } = await build({ ...shared, ...options });
  mkdirSync(dist, { recursive: true });
  for (const name of Object.keys(ENTRIES)) {
    const names = metafile.outputs[`dist/${name}.js`]!.exports.join(", ");
    writeFileSync(
      join(dist, `${name}.js`),
      `import { entries } from "./loader.js";\nexport const { ${names} } = entries["${name}"]();\n`,
    );
  }
}
