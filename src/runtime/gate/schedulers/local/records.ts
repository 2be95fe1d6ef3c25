import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { parseStamp } from "../../stamp";
import type { Workload } from "../scheduler";

const requestSchema = z.object({
  version: z.literal(1),
  stamp: z.string(),
  gpus: z.int(),
  timeout: z.number(),
  /** For each variable of the workload's, the runner's variable that fills it. */
  secrets: z.record(z.string(), z.string()),
});

/**
 * A local workload is a folder, and its state is the files in it. None is ever rewritten, so several runners can
 * share the machine with no lock: request.json, script.sh, gpus, started, pid, log, exit, stopping, stopped.
 */
export interface LocalWorkload extends Workload {
  readonly folder: string;
  readonly request: z.infer<typeof requestSchema>;
  readonly started?: number;
  /** Set while the launcher lives. */
  readonly pid?: number;
}

export function readAll(root: string, wanted: (name: string) => boolean = () => true): LocalWorkload[] {
  return (existsSync(root) ? readdirSync(root) : []).filter(wanted).flatMap((id) => readOne(root, id) ?? []);
}

export function readOne(root: string, id: string): LocalWorkload | undefined {
  const folder = join(root, id);
  const request = requestSchema.safeParse(JSON.parse(read(folder, "request.json") ?? "null")).data;
  const owner = parseStamp(request?.stamp);
  if (!request || !owner) return undefined;
  const started = Number(read(folder, "started")) || undefined;
  const written = Number(read(folder, "pid")) || undefined;
  // Before the exit file: the launcher writes that and then ends.
  const pid = written && isLauncher(written, id) ? written : undefined;
  const known = { id, ...owner, folder, request, started, pid };
  const stopping = read(folder, "stopping");
  if (stopping !== undefined) {
    const live = pid !== undefined || read(folder, "stopped") === undefined;
    return { ...known, phase: "stopped", live, cause: stopping === "deadline" ? "deadline" : undefined };
  }
  const exit = read(folder, "exit");
  // 137 is a killed wrapper, which cannot have ended its legs.
  if (exit)
    return {
      ...known,
      phase: Number(exit) === 0 ? "succeeded" : "failed",
      exitCode: Number(exit),
      live: Number(exit) === 137,
    };
  if (!started) return { ...known, phase: "queued", live: true, reason: "waiting for a free GPU" };
  if (pid || (!written && Date.now() - started < 30_000)) return { ...known, phase: "running", live: true };
  // Its legs may have outlived it, until a stop has looked for them.
  return { ...known, phase: "failed", live: true, cause: "cluster", reason: "its process was killed" };
}

/** The GPUs that a workload has claimed. */
export function claimOf({ folder }: LocalWorkload): string[] {
  return read(folder, "gpus")?.split(" ") ?? [];
}

function read(folder: string, name: string): string | undefined {
  try {
    return readFileSync(join(folder, name), "utf8");
  } catch {
    return undefined;
  }
}

/** Process ids are reused, so where the system can tell, the process must also name the workload. */
function isLauncher(pid: number, id: string): boolean {
  if (process.platform === "linux") return read(`/proc/${pid}`, "cmdline")?.includes(id) ?? false;
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
