import { errorsAmong, type Problem } from "../../diagnostics/problem";
import { changesBetween } from "./diff";
import { code } from "./markdown";
import { InputError } from "../../common/errors";
import { firstTarget, type Pipeline } from "../../model/pipeline";
import type { Runner } from "../../model/runner";
import { PLATFORMS } from "../../targets/platform";
import { readPipelineFile, type ReadPipeline } from "../read";
import { isInIgnoredSubfolder, isYaml } from "../yaml-files";
import { type Read, readSelectionSpec, selectionSpecIn } from "./selection";
import { type Change, changeOf } from "./change";

/** One side of a changed file. It has neither a pipeline nor errors where it is absent, ignored or other YAML. */
export interface Version {
  readonly pipeline?: Pipeline;
  readonly errors: readonly Problem[];
}

export function versionOf(file: string, read: Read): Version {
  const found = readVersion(file, read);
  if (!found) return { errors: [] };
  const { pipeline, problems, isOtherYaml } = found;
  if (pipeline) return { pipeline: PLATFORMS[firstTarget(pipeline)].restoreRuntime(pipeline, read), errors: [] };
  return { errors: isOtherYaml ? [] : errorsAmong(problems) };
}

function readVersion(file: string, read: Read): ReadPipeline | undefined {
  const selection = selectionSpecIn(file, read);
  if (selection) return readSelectionSpec(file, selection);
  const text = isYaml(file) && !isInIgnoredSubfolder(file) ? read(file) : undefined;
  return text === undefined ? undefined : readPipelineFile(file, text);
}

export function describeChanges(before: Version, after: Version, runners: readonly Runner[]): Change[] {
  if (after.errors.length > 0)
    return [changeOf(`**It cannot be read**, so it will not run: ${code(after.errors[0]!.message)}`)];
  try {
    return before.pipeline || after.pipeline ? changesBetween(before.pipeline, after.pipeline, runners) : [];
  } catch (error) {
    // A filter pattern that cannot be read must not hide the other files' changes.
    if (error instanceof InputError)
      return [changeOf(`**It changes, but cannot be compared**: ${code(error.message)}`)];
    throw error;
  }
}

/** What a file's pipeline is called in both versions. */
export function namesOf({ pipeline: before }: Version, { pipeline: after }: Version): string[] {
  const { name, title } = after ?? before ?? {};
  return [title === before?.title && title, name].filter((one) => typeof one === "string").filter(Boolean);
}

export function stateOf(before: Version, after: Version): string {
  if (after.errors.length > 0 || (before.pipeline && after.pipeline)) return "";
  return after.pipeline ? (before.errors.length > 0 ? " (could not be read before)" : " (new)") : " (removed)";
}
