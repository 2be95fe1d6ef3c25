import { resolve } from "node:path";
import { ExpectedError } from "../../common/errors";
import type { Pipeline } from "../../model/pipeline";
import type { Runner } from "../../model/runner";
import { modelsOf, runnersOf } from "../../synth/config";
import { loadConfig } from "../../synth/load";
import { errorsIn } from "../../synth/lowered";
import { formatProblems } from "../../synth/report";

export interface Definitions {
  readonly pipelines: readonly Pipeline[];
  readonly runners: readonly Runner[];
  readonly outdir: string;
}

export async function loadDefinitions(file: string, root: string): Promise<Definitions> {
  const start = process.cwd();
  // Definitions that read a file then find it from the root, as in synth.
  process.chdir(root);
  try {
    const config = await loadConfig(file, root);
    const pipelines = modelsOf(config);
    const errors = pipelines.flatMap(errorsIn);
    if (errors.length > 0)
      throw new ExpectedError(`The definitions have errors.\n\n${formatProblems(errors, start)}`, 2);
    return { pipelines, runners: runnersOf(config), outdir: resolve(root, config.outdir ?? ".") };
  } finally {
    process.chdir(start);
  }
}
