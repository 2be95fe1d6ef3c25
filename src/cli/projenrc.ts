import { resolve } from "node:path";
import { parseFlags } from "../common/command";
import { runTypeScript } from "../synth/load";
import { PROJENRC_FILE } from "../synth/places";
import type { Sources } from "../synth/sources/user-modules";
import { warnOfUnlisted } from "../synth/unlisted";

export const usage = `
Usage: lanewright projenrc [FILE]

Runs .projenrc.ts, or FILE, without the start-up time of ts-node. It is what "npx projen" calls in a project that init set up.

Example: lanewright projenrc
`;

export async function run(args: string[]): Promise<number> {
  const { positionals } = parseFlags({ args, options: {}, allowPositionals: true });
  const sources: Sources = new Map();
  await runTypeScript(resolve(positionals[0] ?? PROJENRC_FILE), process.cwd(), { sources, savesCache: true });
  warnOfUnlisted(process.cwd(), sources);
  return 0;
}
