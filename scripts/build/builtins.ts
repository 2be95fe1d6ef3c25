import { readFileSync } from "node:fs";
import type { Plugin } from "esbuild";

/**
 * Takes Node.js's own modules through require(). Importing one runs every getter that it has, and so loads streams,
 * Web Crypto and more that nothing uses: several milliseconds of each start.
 */
export const requiredBuiltins: Plugin = {
  name: "required-builtins",
  setup(builder) {
    builder.onResolve({ filter: /^node:/ }, ({ path, kind, importer }) => {
      const names = kind === "import-statement" ? namesTaken(path, readFileSync(importer, "utf8")) : [];
      return names.length === 0
        ? { path, external: true }
        : { path: `${path}#${names.join()}`, namespace: "builtin", sideEffects: false };
    });
    builder.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => {
      const [module, names] = path.split("#") as [string, string];
      const lines = names
        .split(",")
        .map((name) =>
          name === "default" ? "export default all;" : `export const ${name} = /* @__PURE__ */ pick("${name}");`,
        );
      return { contents: `const all = require("${module}"); const pick = (name) => all[name];\n${lines.join("\n")}` };
    });
  },
};

/**
 * What a file imports from a module, or nothing if it takes the whole namespace. Asking the module for its names would
 * make the bundles, which users commit, differ with the Node.js that built them.
 */
function namesTaken(module: string, source: string): string[] {
  const statement = new RegExp(String.raw`\bimport (?!type )([\w$\s,{}*]+?) from ["']${module}["']`, "g");
  const clauses = Array.from(source.matchAll(statement), ([, clause]) => clause!);
  if (clauses.some((clause) => clause.includes("*"))) return [];
  const names = clauses.flatMap((clause) => {
    const [whole = "", listed = ""] = clause.split(/[{}]/);
    const named = listed.split(",").map((one) => one.trim().split(/\s/)[0]!);
    return whole.trim() === "" ? named : ["default", ...named];
  });
  return [...new Set(names)].filter((name) => name !== "" && name !== "type").sort();
}
