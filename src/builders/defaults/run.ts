import { compact, nonEmpty } from "../../common/objects";
import type { Lane } from "../../model/lane";
import type { PipelineContext, RunDefaults } from "../build-context";

// A user's defaults are for the user's scripts. Ours are bash, and run before a checkout has made any folder.

/** What one of our own scripts must state to be rid of these defaults. */
export function overriding({ shell = "bash", "working-directory": folder }: RunDefaults = {}): {
  readonly shell?: string;
  readonly workingDirectory?: string;
} {
  return compact({
    shell: shell === "bash" ? undefined : "bash",
    workingDirectory: folder === undefined ? undefined : ".",
  });
}

/** The same for a whole lane of ours. */
export function withoutRunDefaults({ runDefaults }: PipelineContext): Pick<Lane, "github"> {
  const { shell, workingDirectory } = overriding(runDefaults);
  const run = nonEmpty(compact({ shell, "working-directory": workingDirectory }));
  return run ? { github: { defaults: { run } } } : {};
}
