import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { messageOf } from "../../../common/errors";
import { isCutOff, isWholeZip, nanTensorIn } from "./files";
import type { Checkpoint } from "./find";
import { CLOSING_FILES, recordsDivergence } from "./layouts";

/** Why a checkpoint is not whole. `marker` names the file that the user's own code writes last. */
export function incompleteness(
  { path, isFolder, layout, step, files }: Checkpoint,
  marker?: string,
): string | undefined {
  try {
    if (!isFolder) return isWholeZip(path) ? undefined : "it is not a whole zip, as torch.save writes";
    const names = readdirSync(path);
    if (files.length === 0) return "it is empty";
    if (/^tmp[-_]/.test(basename(path))) return "it was never renamed into place";
    const cutOff = files.find(isCutOff);
    if (cutOff) return `its ${basename(cutOff)} is cut off`;
    if (marker) return names.includes(marker) ? undefined : `it has no ${marker}`;
    if (layout) return layout.incomplete(path, names, step!);
    const closed = CLOSING_FILES.some((name) => names.includes(name));
    return closed ? undefined : "nothing shows that it is finished";
  } catch (error) {
    return `it cannot be read (${messageOf(error)})`;
  }
}

/** What in a whole checkpoint shows that it was saved after divergence. */
export function sickness(checkpoint: Checkpoint): string | undefined {
  const recorded = checkpoint.isFolder && recordsDivergence(checkpoint.path);
  return nanWeights(checkpoint) ?? (recorded ? "its last recorded loss had diverged" : undefined);
}

export function nanWeights({ files }: Checkpoint): string | undefined {
  for (const file of files) {
    const tensor = nanTensorIn(file);
    if (tensor) return `its tensor ${tensor} holds NaN`;
  }
  return undefined;
}
