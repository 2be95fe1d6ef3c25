import { readdirSync } from "node:fs";
import { didYouMean } from "../src/common/suggest";

/** Gives `named`, or if that is empty the name of every file with this `ending`. An unknown name ends the process. */
export function namesToRun(folder: string, ending: string, kind: string, named: readonly string[]): readonly string[] {
  const all = readdirSync(folder)
    .filter((file) => file.endsWith(ending))
    .map((file) => file.slice(0, -ending.length));
  const unknown = named.find((name) => !all.includes(name));
  if (unknown !== undefined) {
    console.error(`No ${kind} is named "${unknown}".${didYouMean(unknown, all)}`);
    process.exit(2);
  }
  return named.length > 0 ? named : all;
}
