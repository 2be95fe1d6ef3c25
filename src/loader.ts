import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { importModule } from "./common/import-module";
import { BYTECODE_FILE, libraryScript } from "./common/library-script";
import { builtPath } from "./common/package-files";

const bytecode = builtPath(BYTECODE_FILE);
const start = libraryScript(existsSync(bytecode) ? readFileSync(bytecode) : undefined).runInThisContext();

/** The package's entry modules. Each runs when it is first asked for, and all share one copy of what they import. */
export const entries: Readonly<Record<string, () => unknown>> = start(
  createRequire(import.meta.url),
  import.meta.url,
  importModule,
);
