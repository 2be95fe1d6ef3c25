import { execFile } from "node:child_process";
import { ExpectedError } from "../../common/errors";
import type { Env } from "./env";

const TIMEOUT_MS = 300_000;

/** A git command that failed. `reason` is git's own, and empty where it gave none. */
export class GitError extends ExpectedError {
  constructor(
    verb: string,
    readonly reason: string,
  ) {
    super(`git ${verb} failed${reason && `: ${reason}`}`);
  }
}

/** Runs git in `cwd`, where it cannot stop to ask for a password. Each call resolves to what git prints. */
export function gitIn(cwd: string, env: Env): (verb: string, ...args: string[]) => Promise<string> {
  const variables = { ...process.env, ...env, GIT_TERMINAL_PROMPT: "0" };
  const options = { cwd, env: variables, maxBuffer: 2 ** 28, timeout: TIMEOUT_MS };
  return (verb, ...args) =>
    new Promise((resolve, reject) => {
      execFile("git", [verb, ...args], options, (error, stdout, stderr) => {
        if (!error) return resolve(stdout);
        const said = /^fatal: (.*)/m.exec(stderr)?.[1] ?? stderr.trim();
        const ranToItsEnd = typeof error.code === "number";
        reject(new GitError(verb, ranToItsEnd ? said : error.killed ? "it ran out of time" : error.message));
      });
    });
}
