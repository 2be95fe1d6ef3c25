import { findProcess } from "../../../src/runtime/monitor/process/table";
import { jsonLines, readOrEmpty } from "../../support/files";

/** What a training script and the monitor have left in a folder. */
export function recordsIn(cwd: string) {
  const read = (name: string) => readOrEmpty(cwd, name);
  const records = (name: string, kind: string) => jsonLines(read(name)).filter(({ event }) => event === kind);
  const tasks = (kind: string) => records("tasks.jsonl", kind);
  return {
    read,
    tasks,
    events: (kind: string) => records(".out.monitor/events.jsonl", kind),
    alive: () => tasks("start").filter(({ pid }) => findProcess(pid)),
  };
}
