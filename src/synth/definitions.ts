import { resolve } from "node:path";
import { ExpectedError } from "../common/errors";
import { hasErrors, type Problem, reportInto } from "../diagnostics/problem";
import type { Pipeline } from "../model/pipeline";
import type { Runner } from "../model/runner";
import { LocalCalls } from "./calls";
import { CheckNames } from "./check-names";
import { modelsOf, pipelinesOf, repositoryOf, runnersOf } from "./config";
import type { Change } from "./disk";
import { loadConfig } from "./load";
import { errorsIn } from "../analysis/errors";
import { formatProblems } from "./report";
import { synthesize } from "./synthesize";

export interface Project {
  readonly definitions: readonly Pipeline[];
  readonly runners: readonly Runner[];
  /** The folder that holds `.github` and `.buildkite`. */
  readonly outdir: string;
  /** What synth would change there. */
  readonly unwritten: () => readonly Change[];
}

export async function loadDefinitions(file: string, root: string): Promise<Project> {
  const start = process.cwd();
  const refuse = (problems: readonly Problem[]): void => refuseErrors(problems, start);
  // Definitions that read a file then find it from the root, as in synth.
  process.chdir(root);
  try {
    const config = await loadConfig(file, root);
    const definitions = modelsOf(config);
    const errors = definitions.flatMap(errorsIn);
    const calls = new LocalCalls();
    const checkNames = new CheckNames(reportInto(errors));
    for (const pipeline of definitions) {
      calls.add(pipeline);
      checkNames.add(pipeline);
    }
    calls.check(reportInto(errors));
    refuse(errors);
    const unwritten = (): readonly Change[] => {
      const { problems, changes } = synthesize(config, { root, check: true });
      refuse(problems);
      return changes;
    };
    return { definitions, runners: runnersOf(config), outdir: resolve(root, config.outdir ?? "."), unwritten };
  } finally {
    process.chdir(start);
  }
}

/** One definition, with the folder that holds its `.github` and `.buildkite`. The others are not built. */
export async function loadDefinition(
  file: string,
  root: string,
  name: string,
): Promise<{ pipeline: Pipeline; root: string } | undefined> {
  const start = process.cwd();
  process.chdir(root);
  try {
    const config = await loadConfig(file, root);
    const pipeline = pipelinesOf(config).find((one) => one.name === name)?.model;
    if (!pipeline) return undefined;
    refuseErrors(errorsIn(pipeline), start);
    return { pipeline, root: repositoryOf(config) };
  } finally {
    process.chdir(start);
  }
}

function refuseErrors(problems: readonly Problem[], from: string): void {
  if (hasErrors(problems))
    throw new ExpectedError(`The definitions have errors.\n\n${formatProblems(problems, from)}`, 2);
}
