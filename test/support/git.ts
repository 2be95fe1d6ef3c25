import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { scratch, writeFiles } from "./cli";

const SETTINGS = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false", "tag.gpgsign=false"].flatMap(
  (setting) => ["-c", setting],
);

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
  const git = (...args) => execFileSync("git", [...SETTINGS, ...args], { cwd: path, encoding: "utf8" }).trim();
  const commit = (files = {}, message = "Change") => {
    writeFiles(path, files);
    git("add", "-A");
    git("commit", "-q", "--allow-empty", "-m", message);
    return git("rev-parse", "HEAD");
  };
  return { path, git, commit };
}
