import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa, type ExecaError } from "execa";
import { ExpectedError } from "../common/errors";

/** Commits by name. */
export interface Refs {
  readonly tags: ReadonlyMap<string, string>;
  readonly branches: ReadonlyMap<string, string>;
}

const TIMEOUT_MS = 120_000;

/** Reads other repositories with git, which needs no token for public ones, has no hourly limit, and knows the user's logins. */
export class Repositories {
  private readonly server = (process.env.GITHUB_SERVER_URL || "https://github.com").replace(/\/+$/, "");
  private readonly known = new Map<string, Promise<Refs>>();

  refs(repository: string): Promise<Refs> {
    const key = repository.toLowerCase();
    if (!this.known.has(key)) this.known.set(key, this.listRefs(repository));
    return this.known.get(key)!;
  }

  /** The text of the first of `paths` that the commit has. Only that file is downloaded. */
  async read(repository: string, commit: string, paths: readonly string[]): Promise<string | undefined> {
    const folder = await mkdtemp(join(tmpdir(), "lanewright-pin-"));
    const inside = (...args: string[]): Promise<string> => git(repository, [`--git-dir=${folder}`, ...args]);
    try {
      await inside("init", "--quiet", "--bare", "--template=");
      await inside("remote", "add", "origin", "--", this.urlOf(repository));
      await inside("fetch", "--quiet", "--no-tags", "--depth=1", "--filter=blob:none", "origin", commit);
      const present = (await inside("ls-tree", "-z", "--name-only", commit, "--", ...paths)).split("\0");
      const path = paths.find((one) => present.includes(one));
      return path && (await inside("cat-file", "blob", `${commit}:${path}`));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  private async listRefs(repository: string): Promise<Refs> {
    const listing = await git(repository, ["ls-remote", "--tags", "--heads", "--", this.urlOf(repository)]);
    const refs = { tags: new Map<string, string>(), branches: new Map<string, string>() };
    // An annotated tag is listed again with ^{}, and then gives its commit.
    for (const [, commit, kind, name] of listing.matchAll(/^(\w+)\trefs\/(tags|heads)\/(.+?)(?:\^\{\})?$/gm))
      (kind === "tags" ? refs.tags : refs.branches).set(name!, commit!);
    return refs;
  }

  private urlOf(repository: string): string {
    return `${this.server}/${repository}`;
  }
}

async function git(repository: string, args: readonly string[]): Promise<string> {
  try {
    // A hook that runs this command sets the last two for the user's own repository.
    const env = { GIT_TERMINAL_PROMPT: "0", GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
    return (await execa("git", args, { env, stdin: "ignore", timeout: TIMEOUT_MS })).stdout;
  } catch (error) {
    const { code, stderr, timedOut } = error as ExecaError;
    if (code === "ENOENT") throw new ExpectedError("git is not on PATH. Install it.");
    const cause = timedOut ? "no answer in two minutes" : (/^fatal: (.*)/m.exec(String(stderr))?.[1] ?? stderr);
    throw new ExpectedError(
      `git cannot read ${repository} (${cause}). Check the reference and, if it is private, that git is logged in.`,
    );
  }
}
