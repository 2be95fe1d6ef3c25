import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { repositoryRoot } from "../support/files";

const FOLDERS = { github: ".github/workflows", buildkite: ".buildkite" };

export const DEFAULT_CORPUS = process.env.LANEWRIGHT_CORPUS ?? resolve(repositoryRoot, "../shared/corpus");

/** The pipeline files of a corpus (github/REPOSITORY/*.yml and buildkite/REPOSITORY/*.yml) or of one checkout, each with its path in a project. */
export function filesIn(folder) {
  const yamlIn = (inner, recursive) =>
    existsSync(inner)
      ? readdirSync(inner, { recursive })
          .filter((file) => /\.ya?ml$/.test(file))
          .sort()
      : [];
  return Object.entries(FOLDERS).flatMap(([target, home]) => {
    const isCheckout = !existsSync(join(folder, "FILES.tsv"));
    const from = join(folder, isCheckout ? home : target);
    return yamlIn(from, !isCheckout || target === "buildkite").map((file) => ({
      target,
      location: join(from, file),
      path: `${home}/${isCheckout ? `${basename(folder)}--` : ""}${file.replaceAll("/", "--")}`,
    }));
  });
}

/** Fills an empty folder with copies of the files, and with this package as its dependency. */
export function makeProject(root, files) {
  for (const { location, path } of files) cpSync(location, join(root, path), { dereference: true });
  mkdirSync(join(root, "node_modules"));
  mkdirSync(join(root, ".git"));
  symlinkSync(repositoryRoot, join(root, "node_modules/lanewright"));
}
