import { existsSync } from "node:fs";
import { parseFlags } from "../../common/command";
import { InputError } from "../../common/errors";
import type { Problem } from "../../common/problem";
import { findOptOuts, OPT_OUTS } from "../../importer/opt-outs";
import { CONFIG_FILE } from "../../synth/places";
import { formatProblems } from "../../synth/report";
import { setUpProjen } from "../init/init";
import { convert } from "./convert";
import { findYamlFiles, pathFrom } from "./files";
import { Project } from "./project";

export const usage = `
Usage: lanewright import [PATH...]

Turns GitHub workflows and Buildkite pipelines into TypeScript in ci/, and lists them in ${CONFIG_FILE}.
A PATH is a file or a folder. The default is .github/workflows and .buildkite.

Each file is written only once its TypeScript is proven to give the same pipeline back. The YAML stays as it is until
the next "npx projen". An invalid file is reported and left alone, the others are imported, and the exit status is 1.

Example: lanewright import .github/workflows .buildkite && npx projen
`;

export async function run(args: string[]): Promise<number> {
  const { positionals } = parseFlags({ args, options: {}, allowPositionals: true });
  const paths =
    positionals.length > 0 ? positionals : [".github/workflows", ".buildkite"].filter((path) => existsSync(path));
  const candidates = findYamlFiles(paths);
  if (candidates.length === 0)
    throw new InputError(
      `There is no .yml or .yaml file in ${paths.join(" or ") || ".github/workflows or .buildkite"}. Name the files to import.`,
    );
  const project = await Project.open(process.cwd());

  const sources = new Map<string, string>();
  const problems: Problem[] = [];
  const lines: string[] = [];
  let refused = 0;
  for (const [place, candidate] of candidates.entries()) {
    const path = pathFrom(project.root, candidate.location);
    showProgress(`[${place + 1}/${candidates.length}] ${path}`);
    const outcome = await convert(candidate, project);
    if (outcome.kind === "skipped") lines.push(`skipped ${path}: ${outcome.reason}.`);
    else problems.push(...outcome.problems);
    if (outcome.kind === "refused") refused++;
    if (outcome.kind !== "imported") continue;
    const { name, files } = outcome.pipeline;
    const [file] = Object.values(files);
    sources.set(name, outcome.source);
    lines.push(
      `wrote ci/${name}.ts from ${path}${file === pathFrom(project.outdir, candidate.location) ? "" : `; synth will write it to ${file}`}`,
    );
  }
  showProgress("");

  const isRegistered = sources.size === 0 || (await project.add(sources));
  process.stdout.write([...lines, ...optOutsIn(sources), ""].join("\n"));
  if (problems.length > 0) say(`\n${formatProblems(problems, project.root)}\n`);
  const next =
    sources.size > 0 && !project.hasConfig ? setUpProjen() : 'Next, run "npx projen", and commit what it writes.';
  say(
    `\nImported ${sources.size} of ${count(sources.size + refused)}.${refused > 0 ? ` Left ${count(refused)} alone for the errors above.` : ""}`,
  );
  if (!isRegistered)
    say(`${CONFIG_FILE} has no single "pipelines" list to add to. Import the new files there yourself.`);
  else if (sources.size > 0) say(next);
  return refused > 0 || !isRegistered ? 1 : 0;
}

function optOutsIn(sources: ReadonlyMap<string, string>): string[] {
  const found = [...sources].map(([name, source]) => ({ name, kinds: findOptOuts(source) }));
  const lines = OPT_OUTS.flatMap((kind) => {
    const places = found.flatMap(({ name, kinds }) =>
      kinds.has(kind) ? [`  ci/${name}.ts:${kinds.get(kind)!.join(", ")}`] : [],
    );
    return places.length > 0 ? [`${kind.find}  ${kind.why}`, ...places] : [];
  });
  const always = "imported: true  No default or safeguard is added to any of these pipelines.";
  return sources.size > 0
    ? ["\nOpt-outs from Lanewright's safety rules, by the text that finds them:", always, ...lines]
    : [];
}

function showProgress(line: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${line.slice(0, (process.stderr.columns || 80) - 1)}`);
}

function count(files: number): string {
  return `${files} ${files === 1 ? "file" : "files"}`;
}

function say(line: string): void {
  process.stderr.write(`${line}\n`);
}
