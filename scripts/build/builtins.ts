import { createRequire } from "node:module";
import type { Plugin } from "esbuild";

const require = createRequire(import.meta.url);

/**
 * Takes Node.js's own modules through require(). Importing one runs every getter that it has, and so loads streams,
 * Web Crypto and more that nothing uses: several milliseconds of each start.
 */
export const requiredBuiltins: Plugin = {
  name: "required-builtins",
  setup(builder) {
    builder.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "import-statement" ? { path, namespace: "builtin", sideEffects: false } : { path, external: true },
    );
    builder.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => {
      const names = Object.keys(require(path)).filter((name) => /^[A-Za-z]\w+$/.test(name) && name !== "default");
      const lines = names.map(
        (name) => `const $${name} = /* @__PURE__ */ pick("${name}"); export { $${name} as ${name} };`,
      );
      return {
        contents: `const all = require("${path}"); const pick = (name) => all[name]; export default all;\n${lines.join("\n")}`,
      };
    });
  },
};
