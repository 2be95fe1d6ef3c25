// Benchmarks and scripts import this too, so it has types and does without vitest.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const repositoryRoot = resolve(import.meta.dirname, "../..");
export const cliPath = join(repositoryRoot, "dist/cli.js");

/** The built bundle of a runtime command, which synth copies into a project. */
export const bundlePath = (name: string): string => join(repositoryRoot, "dist/runtime", name, "index.mjs");

export const read = (root: string, path: string): string => readFileSync(join(root, path), "utf8");
export const readOrEmpty = (root: string, path: string): string =>
  existsSync(join(root, path)) ? read(root, path) : "";

/** The value on each line. A last line with no newline is still being written, and is left out. */
export const jsonLines = (text: string) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

export function writeFiles(root: string, files: Readonly<Record<string, string | Uint8Array>>): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    // A stand-in for a program starts with a shebang and must be executable.
    writeFileSync(join(root, path), text, { mode: String(text).startsWith("#!") ? 0o755 : 0o644 });
  }
}
