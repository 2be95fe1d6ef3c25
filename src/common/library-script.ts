import { readFileSync } from "node:fs";
import { Script } from "node:vm";
import { builtPath, LIBRARY_IN_STACKS } from "./package-files";

export const LIBRARY_FILE = "library.js";

/** The library's bytecode, which the build makes for its own Node.js. It saves a quarter of a small synth. */
export const BYTECODE_FILE = `library-${process.version}-${process.platform}-${process.arch}.bytecode`;

/** The built library. It is one script, since Node.js 20 takes bytecode for nothing else. */
export function libraryScript(bytecode?: Buffer): Script {
  return new Script(readFileSync(builtPath(LIBRARY_FILE), "utf8"), {
    filename: LIBRARY_IN_STACKS,
    cachedData: bytecode,
  });
}
