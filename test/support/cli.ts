import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";

export const repositoryRoot = resolve(import.meta.dirname, "../..");
export const cliPath = join(repositoryRoot, "dist/cli.js");

/** The environment without what a CI service sets, so that tests act the same on a laptop and in CI. */
export const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(GITHUB_|BUILDKITE|RUNNER_|INPUT_|CI$|FORCE_COLOR$)/.test(name)),
);

/** Runs the built command line and never throws on a non-zero exit. */
export const lanewright = (args, { env, ...options } = {}) =>
  execa(process.execPath, [cliPath, ...args], {
    reject: false,
    extendEnv: false,
    env: { ...cleanEnv, ...env },
    ...options,
  });

/** A folder holding `files`, removed when the test ends. */
export function scratch(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "lanewright-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}

export function writeFiles(root, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    // A stand-in for a program starts with a shebang and must be executable.
    writeFileSync(join(root, path), text, { mode: String(text).startsWith("#!") ? 0o755 : 0o644 });
  }
}
