import { delimiter, resolve } from "node:path";
import { defineConfig } from "vitest/config";

const source = (file: string): string => resolve(import.meta.dirname, "src", file);

/** Fixtures name github.com as their origin. Git servers that tests start are on loopback, over plain http. */
const NO_OUTSIDE_GIT = { GIT_ALLOW_PROTOCOL: "file:http" };

export default defineConfig({
  // Vite would warn about each source map of the workflow parser, which ships without its sources.
  logLevel: "error",
  // Vite does not know the text imports that esbuild does.
  plugins: [
    {
      name: "shell-as-text",
      transform: (text, file) => (file.endsWith(".sh") ? `export default ${JSON.stringify(text)}` : undefined),
    },
  ],
  resolve: {
    alias: [
      { find: /^lanewright$/, replacement: source("index.ts") },
      { find: /^lanewright\/(projen|testing)$/, replacement: source("$1.ts") },
    ],
  },
  test: {
    globalSetup: "test/support/build-first.ts",
    env: NO_OUTSIDE_GIT,
    testTimeout: 60_000,
    hookTimeout: 120_000,
    // It imports JSON without an attribute, which Node.js refuses.
    server: { deps: { inline: ["@actions/workflow-parser"] } },
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/engines/**"], globalSetup: [] },
      },
      {
        extends: true,
        test: {
          name: "engines",
          include: ["test/engines/**/*.test.ts"],
          globalSetup: [],
          testTimeout: 300_000,
          env: { ...NO_OUTSIDE_GIT, PATH: resolve(import.meta.dirname, ".tools/bin") + delimiter + process.env.PATH },
        },
      },
    ],
  },
});
