import { realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { memoize } from "../../common/memoize";
import { SOURCE_FILE } from "../sources/bundle";

// In esbuild's order.
const ENDINGS = [".tsx", ".ts", ".jsx", ".js", ".css", ".json"];

/** Finds the file that esbuild takes for a relative import, or undefined where a link or a package.json has a say. */
export function importResolver(): (importer: string, specifier: string) => string | undefined {
  const inFolder = memoize((folder) =>
    isFile(join(folder, "package.json")) ? undefined : ownSource(withEndings(join(folder, "index")).find(isFile)),
  );
  const named = memoize((wanted) => {
    const file = [wanted, ...withEndings(wanted), wanted.replace(/js$/, "ts")].find(isFile);
    return file === undefined ? inFolder(wanted) : ownSource(file);
  });
  return (importer, specifier) => {
    const wanted = resolve(dirname(importer), specifier);
    // Such as "." and "./ci/", which never mean ci.ts.
    return /(^|\/)\.{0,2}$/.test(specifier) ? inFolder(wanted) : named(wanted);
  };
}

function withEndings(stem: string): string[] {
  return ENDINGS.map((ending) => stem + ending);
}

function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}

function ownSource(path: string | undefined): string | undefined {
  return path !== undefined && SOURCE_FILE.test(path) && realpathSync.native(path) === path ? path : undefined;
}
