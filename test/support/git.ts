import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { scratch, writeFiles } from "./cli";

/** A repository on `main` holding `files`, and a clone of it on the branch `topic`. */
export function cloneWithOrigin(files) {
  const root = scratch();
  const [origin, clone] = ["origin", "clone"].map((name) => repositoryAt(join(root, name)));
  repositoryAt(root).git("init", "-q", "-b", "main", "origin");
  origin.commit(files);
  repositoryAt(root).git("clone", "-q", "origin", "clone");
  clone.git("checkout", "-q", "-b", "topic");
  return { origin, clone };
}

export function repositoryAt(path) {
  const settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  const git = (...args) => execFileSync("git", [...settings, ...args], { cwd: path, encoding: "utf8" }).trim();
  const commit = (files = {}) => {
    writeFiles(path, files);
    git("add", "-A");
    git("commit", "-q", "--allow-empty", "-m", "Change");
    return git("rev-parse", "HEAD");
  };
  return { path, git, commit };
}
