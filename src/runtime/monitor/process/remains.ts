import { spawn } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import * as z from "zod/mini";
import { systemClock } from "../../host/clock";
import { Tool } from "../../gpu/tool";
import { ProcessTree } from "./tree";

/** All that it takes to find an attempt's processes and container again. */
export const remainsSchema = z.object({
  root: z.optional(z.object({ pid: z.number(), started: z.number() })),
  token: z.optional(z.string()),
  cidFile: z.optional(z.string()),
  engine: z.optional(z.string()),
});
export type Remains = z.infer<typeof remainsSchema>;

/** Freeing a large model's memory keeps a killed process for a while. */
const KILL_WAIT_MS = 60_000;

/** Ends an attempt's container and processes, and describes what would not end. `hurry` cuts the grace short. */
export async function endAll(
  remains: Remains,
  graceMs: number,
  { tree = new ProcessTree(remains.root, remains.token), hurry }: { tree?: ProcessTree; hurry?: AbortSignal } = {},
): Promise<string[]> {
  const timer = new AbortController();
  void systemClock.sleep(graceMs, timer.signal).then(() => timer.abort());
  const graceOver = hurry ? AbortSignal.any([timer.signal, hurry]) : timer.signal;
  const [stopped, pids] = await Promise.all([stopContainer(remains, graceOver), tree.stop(graceOver, KILL_WAIT_MS)]);
  timer.abort();
  // Its id may have been written only while its client was being stopped.
  const container = stopped ? undefined : await killContainer(remains);
  if (remains.cidFile && !container) rmSync(remains.cidFile, { force: true });
  return [...pids.map((pid) => `pid ${pid}`), ...(container ? [`container ${container}`] : [])];
}

/**
 * Makes sure that a monitor that is killed outright leaves no training behind. The guardian waits on a pipe, and is a
 * shell so that it costs no memory meanwhile. Returns the function that dismisses it.
 */
export function postGuardian(remains: Remains): () => void {
  const self = [process.execPath, ...process.execArgv, process.argv[1]!];
  const args = ["-c", 'read -r _ || exec "$@"', "lanewright-guardian", ...self, `--reap=${JSON.stringify(remains)}`];
  const guardian = spawn("/bin/sh", args, { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  for (const emitter of [guardian, guardian.stdin]) emitter.on("error", () => {});
  return () => void guardian.stdin.end("\n");
}

// A container's processes belong to its engine, so no signal to the tree reaches them for sure.
async function stopContainer(remains: Remains, graceOver: AbortSignal): Promise<boolean> {
  const id = containerId(remains);
  if (!id) return false;
  const engine = new Tool(remains.engine ?? "docker", process.env, 2 ** 31 - 1, graceOver);
  return (await engine.run("stop", "-t", "86400", id).catch(() => undefined))?.ok === true;
}

/** The container's id if it may still be running. */
async function killContainer(remains: Remains): Promise<string | undefined> {
  const id = containerId(remains);
  if (!id) return undefined;
  const reply = await new Tool(remains.engine ?? "docker", process.env, KILL_WAIT_MS)
    .run("kill", id)
    .catch(() => undefined);
  return reply?.ok || /no such container|not running|can only kill running/i.test(reply?.complaint ?? "")
    ? undefined
    : id;
}

function containerId({ cidFile }: Remains): string | undefined {
  return cidFile && existsSync(cidFile)
    ? /^[\da-f]{12,64}$/.exec(readFileSync(cidFile, "utf8").trim())?.[0]
    : undefined;
}
