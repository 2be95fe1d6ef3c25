import { type Dirent, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { codeOf, ExpectedError, messageOf } from "../../../common/errors";
import { type Layout, LAYOUTS } from "./layouts";

/** Something that is named like a checkpoint. It may be half-written. */
export interface Checkpoint {
  readonly path: string;
  readonly isFolder: boolean;
  readonly step?: number;
  /** A known layout's step is the one in the log. */
  readonly layout?: Layout;
  /** The files in it, or itself. */
  readonly files: readonly string[];
  /** When its newest file was written. */
  readonly savedAt: number;
}

const FOLDER = /^(?:tmp[-_])?(?:checkpoint|ckpt|step|iter|iteration|epoch)[-_=]?\d+(?![a-z\d])|\.ckpt$/i;
const FILE = /\.ckpt$|(?:ckpt|checkpoint|snapshot|last|latest|step|iter|epoch).*\.(?:pt|pth|pth\.tar|pt\.tar)$/i;
/** Saved beside a checkpoint and after it, with nothing to resume from in it. */
const COMPANION = /(?:^|[-_.])(?:optim|optimizer|scheduler|scaler|rng|ema|samples?|preds|predictions)[-_.]/i;
const STEP = /(?:step|iter|iteration|checkpoint|ckpt)[-_=]?(\d+)/i;
/** Lightning's are at lightning_logs/version_0/checkpoints/NAME, often inside one more folder. */
const DEPTH = 5;
const NEVER_INSIDE = /^\.|^(?:node_modules|site-packages|wandb)$/;

/** The checkpoints under a folder, newest first. A search of a folder that may be anything gives up at `mostEntries`. */
export function findCheckpoints(root: string, mostEntries = Infinity): Checkpoint[] {
  const found: Checkpoint[] = [];
  const queue = [{ folder: root, depth: 1 }];
  for (const { folder, depth } of queue) {
    const entries = entriesOf(folder, folder === root && mostEntries === Infinity);
    for (const entry of entries) {
      const path = join(folder, entry.name);
      const isFolder = entry.isDirectory() || (entry.isSymbolicLink() && statOf(path)?.isDirectory() === true);
      const layout = isFolder ? LAYOUTS.find(({ name }) => name.test(entry.name)) : undefined;
      if (layout || (isFolder ? FOLDER : FILE).test(entry.name))
        found.push(describe(path, entry.name, isFolder, layout));
      else if (entry.isDirectory() && depth < DEPTH && !NEVER_INSIDE.test(entry.name))
        queue.push({ folder: path, depth: depth + 1 });
    }
    if ((mostEntries -= entries.length) < 0) break;
  }
  const isCompanion = ({ path, isFolder }: Checkpoint): boolean => !isFolder && COMPANION.test(basename(path));
  // If all have such a name, it is only the run's.
  const proper = found.every(isCompanion) ? found : found.filter((one) => !isCompanion(one));
  const byStep = proper.every(({ step }) => step !== undefined);
  return proper.sort((a, b) => (byStep ? b.step! - a.step! : 0) || b.savedAt - a.savedAt);
}

function describe(path: string, name: string, isFolder: boolean, layout?: Layout): Checkpoint {
  const files = isFolder ? filesIn(path, 3) : [path];
  const savedAt = files.reduce((newest, file) => Math.max(newest, statOf(file)?.mtimeMs ?? 0), 0);
  const step = (layout?.name ?? STEP).exec(name)?.[1];
  return { path, isFolder, step: step === undefined ? undefined : Number(step), layout, files, savedAt };
}

function filesIn(folder: string, depth: number): string[] {
  return entriesOf(folder, false).flatMap((entry) => {
    const path = join(folder, entry.name);
    return !entry.isDirectory() ? [path] : depth > 1 ? filesIn(path, depth - 1) : [];
  });
}

/** The training may rotate a checkpoint away at any moment. A root that cannot be read must not pass for an empty one. */
function entriesOf(folder: string, mustBeReadable: boolean): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (!mustBeReadable || codeOf(error) === "ENOENT") return [];
    throw new ExpectedError(`Cannot read the checkpoint folder: ${messageOf(error)}`, 2);
  }
}

function statOf(path: string) {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
