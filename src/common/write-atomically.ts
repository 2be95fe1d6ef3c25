import { renameSync, writeFileSync } from "node:fs";

/** Replaces a file whole: a reader sees the old text or the new, even if this process is killed in between. */
export function writeAtomically(path: string, text: string): void {
  const temporary = `${path}.${process.pid}.tmp`;
  writeFileSync(temporary, text);
  renameSync(temporary, path);
}
