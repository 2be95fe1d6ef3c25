import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { bundlePath, cliPath, repositoryRoot, writeFiles } from "./files";

export { cliPath, repositoryRoot, writeFiles };

/** The environment without what a CI service sets, so that tests act the same on a laptop and in CI. */
export const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(GITHUB_|BUILDKITE|RUNNER_|INPUT_|CI$|FORCE_COLOR$)/.test(name)),
);

/** Runs a script with Node.js in the clean environment, and never throws on a non-zero exit. */
const runScript = (path, args, { env, ...options } = {}) =>
  execa(process.execPath, [path, ...args], {
    reject: false,
    extendEnv: false,
    env: { ...cleanEnv, ...env },
    ...options,
  });

/** Runs the built command line. */
export const lanewright = (args, options = {}) => runScript(cliPath, args, options);

/** Runs the bundle of a runtime command, as a generated job does. */
export const runBundle = (name, args, options = {}) => runScript(bundlePath(name), args, options);

/** Collects a running child's stderr. The result gives what has come so far. */
export function collectStderr(child) {
  let text = "";
  child.stderr.on("data", (chunk) => (text += chunk));
  return () => text;
}

/** A folder holding `files`, removed when the test ends. */
export function scratch(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "lanewright-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}
