import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf } from "../../common/errors";

/** What a build changes. When that is unknown, callers run everything. */
export type Changes =
  | { readonly known: true; readonly files: readonly string[]; readonly base: string }
  | { readonly known: false; readonly reason: string };

type Env = Readonly<Record<string, string | undefined>>;

/**
 * The files that a Buildkite build changes, from the checkout in `cwd`: the diff from the merge base with
 * BUILDKITE_GIT_DIFF_BASE, the merge queue's base, the pull request's base or the default branch, in that order.
 * A renamed file counts under both names.
 */
export async function changedFiles(env: Env = process.env, cwd: string = process.cwd()): Promise<Changes> {
  const git = async (...args: string[]): Promise<string> => {
    const options = {
      cwd,
      env: { ...process.env, ...env, GIT_TERMINAL_PROMPT: "0" },
      maxBuffer: 2 ** 28,
      timeout: 300_000,
    };
    return (await promisify(execFile)("git", args, options)).stdout;
  };
  const commit = env.BUILDKITE_GIT_DIFF_BASE || env.BUILDKITE_MERGE_QUEUE_BASE_COMMIT;
  const branch = env.BUILDKITE_PULL_REQUEST_BASE_BRANCH || env.BUILDKITE_PIPELINE_DEFAULT_BRANCH;
  const named = commit || branch;
  if (!named) return { known: false, reason: "the build names no base to compare with" };
  if (!commit && !env.BUILDKITE_PULL_REQUEST_BASE_BRANCH) {
    if (env.BUILDKITE_TAG) return { known: false, reason: "a tag has no base to compare with" };
    // The last commit alone would miss the rest of a push.
    if (env.BUILDKITE_BRANCH === branch) {
      return { known: false, reason: `Buildkite does not say where a push to ${branch} began` };
    }
  }
  try {
    // An agent fetches only the commit that it builds, so its copy of the base is old or missing.
    if (!commit) await git("fetch", "--quiet", "--no-tags", "origin", `refs/heads/${branch}`);
    const base = (await git("merge-base", "--end-of-options", commit || "FETCH_HEAD", "HEAD")).trim();
    if (base === (await git("rev-parse", "HEAD")).trim()) {
      return { known: false, reason: `the commit is already part of ${named}` };
    }
    const names = await git("diff-tree", "-r", "-z", "--name-only", "--no-renames", base, "HEAD");
    return { known: true, files: names.split("\0").filter(Boolean), base };
  } catch (error) {
    // merge-base fails without a word when it finds no common commit.
    const said =
      (error as { code?: unknown }).code === 1 ? "no common commit; is the clone shallow?" : lastWords(error);
    return { known: false, reason: `git could not compare with ${named} (${said})` };
  }
}

function lastWords(error: unknown): string {
  return /^fatal: (.*)/m.exec(messageOf(error))?.[1] ?? messageOf(error).split("\n")[0]!;
}
