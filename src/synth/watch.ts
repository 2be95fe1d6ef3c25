import { type FSWatcher, watch } from "node:fs";
import { dirname } from "node:path";

// An editor's save is several events in a row.
const SETTLE_MILLISECONDS = 15;

/** Runs `work` now and after each change beside the files that it names. It never returns. */
export function watchSources(work: (onSources: (files: string[]) => void) => Promise<void>): Promise<never> {
  // Folders, because an editor saves by renaming, and a missing import is fixed by a new file.
  const watchers = new Map<string, FSWatcher>();
  let timer: NodeJS.Timeout | undefined;
  let queue = Promise.resolve();
  return new Promise((_, reject) => {
    const schedule = (): void => {
      clearTimeout(timer);
      timer = setTimeout(() => (queue = queue.then(() => work(onSources)).catch(reject)), SETTLE_MILLISECONDS);
    };
    const onSources = (files: string[]): void => {
      for (const folder of files.map(dirname)) {
        if (watchers.has(folder)) continue;
        const watcher = watch(folder, (_event, name) => /\.([cm]?[jt]s|json)$/.test(name ?? ".ts") && schedule());
        watchers.set(
          folder,
          watcher.on("error", () => watchers.delete(folder)),
        );
      }
    };
    schedule();
  });
}
