import { posix, relative } from "node:path";
import { changesBetween } from "../../analysis/diff/diff";
import { code, codes } from "../../analysis/diff/markdown";
import { parseFlags } from "../../common/command";
import { InputError } from "../../common/errors";
import { unique } from "../../common/objects";
import type { Problem } from "../../common/problem";
import type { Pipeline } from "../../model/pipeline";
import { hasHeader } from "../../synth/header";
import { formatProblems } from "../../synth/report";
import { withRuntimeRestored } from "../../targets/github/restore-runtime";
import { RUNTIME_ROOT } from "../../targets/output";
import { readPipelineFile } from "../../targets/read";
import { loadProject, SOURCE_FLAGS, SOURCE_USAGE } from "../analysis/sources";
import { isYaml, PIPELINE_FOLDERS, readIfThere } from "../analysis/yaml-files";
import { Base } from "./git";

export const usage = `
Usage: lanewright diff [--base REF] [options]

Says in Markdown what the changes to the workflows and pipelines do: which lanes now run when, at what cost in
GPU-minutes, and with what permissions, secrets and pins. It compares the YAML at the base with the working
tree's, as synth would leave it. It prints nothing if they mean the same as before.

  --base REF       Compare with where HEAD left this branch or commit. The default is the default branch.
${SOURCE_USAGE}

Example: lanewright diff --base origin/main >> "$GITHUB_STEP_SUMMARY"
`;

type Read = (path: string) => string | undefined;

export async function run(args: string[]): Promise<number> {
  const { values } = parseFlags({ args, options: { ...SOURCE_FLAGS, base: { type: "string" } } });
  const base = new Base(values.base);
  const { outdir, runners, definitions, unwritten } = await loadProject(values);
  const inside = (path: string): string => posix.join(relative(process.cwd(), outdir).replaceAll("\\", "/"), path);
  const own = definitions.flatMap(({ files }) => Object.values(files));
  const pending = new Map(unwritten().map(({ path, after }) => [inside(path), after]));
  const readNow: Read = (path) => (pending.has(path) ? pending.get(path) : readIfThere(path));
  const changed = unique([
    ...base.changedIn([...PIPELINE_FOLDERS, RUNTIME_ROOT, ...own].map(inside)),
    ...pending.keys(),
  ]);

  // A workflow also changes with the specs that its steps read.
  const specs = changed.filter((path) => path.startsWith(`${inside(RUNTIME_ROOT)}/`));
  const owners = specs.map((path) => path.slice(inside(RUNTIME_ROOT).length).split("/")[1]);
  const touched = definitions.flatMap(({ name, files }) =>
    owners.includes(name) && files.github ? [inside(files.github)] : [],
  );
  const files = unique([...changed.filter((path) => isYaml(path) && !specs.includes(path)), ...touched]).sort();

  const errors: Problem[] = [];
  const sections = files.flatMap((file) => {
    const before = versionOf(file, (path) => base.read(path), inside);
    const after = versionOf(file, readNow, inside);
    errors.push(...after.errors);
    const changes =
      after.errors.length > 0
        ? [`**It cannot be read**, so it will not run: ${code(after.errors[0]!.message)}`]
        : before.pipeline || after.pipeline
          ? changesBetween(before.pipeline, after.pipeline, runners)
          : [];
    const state =
      after.errors.length > 0
        ? ""
        : !after.pipeline
          ? " (removed)"
          : before.pipeline
            ? ""
            : before.errors.length > 0
              ? " (could not be read before)"
              : " (new)";
    return changes.length > 0
      ? [`### ${code(file)}${state}\n\n${changes.map((change) => `- ${change}\n`).join("")}`]
      : [];
  });
  const others = changed.filter(
    (path) => !files.includes(path) && isChangedOutput([base.read(path), readNow(path)], specs.includes(path)),
  );
  if (others.length > 0)
    sections.push(`### Generated scripts, specs and runtime\n\n- These differ: ${codes(others)}.\n`);

  if (sections.length > 0) process.stdout.write(["## What this change does to CI\n", ...sections].join("\n"));
  else process.stderr.write(`The pipelines mean the same as at ${base.name}.\n`);
  if (pending.size > 0)
    process.stderr.write('The generated files are out of date. Run "npx projen" and commit the result.\n');
  if (errors.length > 0) throw new InputError(`Some files cannot be read.\n\n${formatProblems(errors, process.cwd())}`);
  return 0;
}

function versionOf(
  file: string,
  read: Read,
  inside: (path: string) => string,
): { pipeline?: Pipeline; errors: readonly Problem[] } {
  const text = read(file);
  if (text === undefined) return { errors: [] };
  const { pipeline, problems, isOtherYaml } = readPipelineFile(file, text);
  if (pipeline) return { pipeline: withRuntimeRestored(pipeline, (path) => read(inside(path))), errors: [] };
  return { errors: isOtherYaml ? [] : problems.filter(({ severity }) => severity === "error") };
}

/** Whether it is a file of ours that differs in more than its header and its line ends. */
function isChangedOutput(versions: readonly (string | undefined)[], isSpec: boolean): boolean {
  const [before, after] = versions.map((text) =>
    text?.replaceAll("\r\n", "\n").replace(/^.*Generated by Lanewright.*$/m, ""),
  );
  return before !== after && (isSpec || versions.some((text) => hasHeader(text ?? "")));
}
