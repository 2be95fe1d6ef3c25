import { spawn } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { writeAtomically } from "../../../../common/write-atomically";
import { formatStamp } from "../../stamp";
import { workloadMark } from "../../wrapper/script";
import { call } from "../program";
import { KEEP_RECORDS, type Scheduler, SchedulerError, wantedBy } from "../scheduler";
import { tailOf } from "../tail";
import { claimOf, type LocalWorkload, readAll, readOne } from "./records";

// It writes its pid and then looks for a stop. A stop does the reverse, so one of them always sees the other.
const LAUNCHER = `echo $$ >"$1/pid"; [ -e "$1/stopping" ] && exit; trap : TERM
sh "$1/script.sh" >"$1/log" 2>&1; echo $? >"$1/exit"`;

// As on a cluster, a leg gets none of the CI job's tokens. GitHub's runner finds a job's orphans by the tracking id.
const KEPT =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|CI|XDG_\w+|LD_LIBRARY_PATH|PYTHONPATH|VIRTUAL_ENV|CONDA_PREFIX|(CUDA|ROCM|HF)_(HOME|PATH)|(CUDA|NVIDIA|ROCR)_VISIBLE_DEVICES|DOCKER_HOST|SSL_CERT_\w+|(https?|no)_proxy|RUNNER_TRACKING_ID|LW_DEVICE_ROOT)$/i;

/** Runs workloads as processes on this machine, and queues those that need a GPU until one is free. */
export function localScheduler(root: string, wrapper: string, fullEnv: NodeJS.ProcessEnv): Scheduler {
  const env = Object.fromEntries(Object.entries(fullEnv).filter(([name]) => KEPT.test(name)));
  const ask = (...args: string[]): Promise<string> =>
    call({ name: "sh", env, classify: () => "unclear" }, ["-c", wrapper, "lanewright", ...args]);
  let counting: Promise<number> | undefined;
  const countGpus = (): Promise<number> =>
    (counting ??= ask("gpus").then((list) => list.split("\n").filter(Boolean).length));

  function start({ folder, request }: LocalWorkload, lines: readonly number[]): void {
    try {
      writeFileSync(join(folder, "started"), String(Date.now()), { flag: "wx" });
    } catch {
      return;
    }
    const secrets = Object.entries(request.secrets).map(([name, source]) => [name, fullEnv[source]]);
    const child = spawn("sh", ["-c", LAUNCHER, "lanewright", folder], {
      env: { ...env, ...Object.fromEntries(secrets), LW_GPU_LINES: lines.map((line) => `${line}p`).join(";") },
      detached: true,
      stdio: "ignore",
    });
    child.on("error", () => writeFileSync(join(folder, "exit"), "120")).unref();
  }

  /** Claims GPUs and then looks again, so that of two runners that chose the same one, neither keeps it unseen. */
  async function admit(waiting: readonly LocalWorkload[]): Promise<void> {
    for (const workload of waiting.filter(({ request }) => request.gpus === 0)) start(workload, []);
    const hungry = waiting.filter(({ request }) => request.gpus > 0);
    if (hungry.length === 0) return;
    const all = Array.from({ length: await countGpus() }, (_, index) => index + 1);
    const takenBesides = (id?: string): number[] =>
      readAll(root)
        .filter((each) => each.live && each.id !== id)
        .flatMap(claimOf);
    let taken = takenBesides();
    for (const workload of hungry) {
      const lines = all.filter((line) => !taken.includes(line)).slice(0, workload.request.gpus);
      if (lines.length < workload.request.gpus || readOne(root, workload.id)?.phase !== "queued") continue;
      writeFileSync(join(workload.folder, "gpus"), lines.join(" "));
      taken = takenBesides(workload.id);
      if (lines.some((line) => taken.includes(line))) return rmSync(join(workload.folder, "gpus"));
      start(workload, lines);
      taken.push(...lines);
    }
  }

  async function end(ids: readonly string[], why: string): Promise<void> {
    const reread = (): LocalWorkload[] => ids.flatMap((id) => readOne(root, id) ?? []).filter(({ live }) => live);
    for (const { folder, phase } of reread()) if (phase !== "stopped") writeFileSync(join(folder, "stopping"), why);
    const targets = reread();
    if (targets.length === 0) return;
    signalAll(targets, "SIGTERM");
    await ask("end", targets.map(({ stamp, unit }) => workloadMark(stamp.tag, unit)).join("|"));
    for (let waits = 0; waits < 40 && reread().some(({ pid }) => pid); waits++) await sleep(50);
    signalAll(reread(), "SIGKILL");
    for (const { folder } of targets) writeFileSync(join(folder, "stopped"), "");
  }

  return {
    async check(requests) {
      const largest = requests.reduce((most, { gpus }) => Math.max(most, gpus), 0);
      if (largest === 0 || largest <= (await countGpus())) return;
      throw new SchedulerError(
        "refused",
        `A workload needs ${largest} GPU(s), and this machine has ${await countGpus()}.`,
      );
    },
    async create({ name, stamp, unit, gpus, timeout, script, secrets: references }) {
      const folder = join(root, name);
      const secrets = Object.fromEntries(
        Object.entries(references).flatMap(([key, each]) => ("env" in each ? [[key, each.env]] : [])),
      );
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      if (readOne(root, name)) return name;
      writeFileSync(join(folder, "script.sh"), script);
      writeAtomically(
        join(folder, "request.json"),
        JSON.stringify({ version: 1, stamp: formatStamp(stamp, unit), gpus, timeout, secrets }),
      );
      await admit([readOne(root, name)!]);
      // Nothing above waits, and a signal's handler needs a turn between creates.
      await setImmediate();
      return name;
    },
    async list(filter) {
      const read = (): LocalWorkload[] =>
        readAll(root, (name) => name.endsWith(filter.tag ?? "")).filter(({ stamp }) => stamp.gate === filter.gate);
      const workloads = read();
      for (const { folder, live, stamp } of workloads) {
        if (!live && stamp.expires * 1000 + KEEP_RECORDS < Date.now()) rmSync(folder, { recursive: true, force: true });
      }
      // No daemon runs the queue and the deadlines: each run's own polls do.
      const late = workloads.filter(
        ({ phase, started = Infinity, request }) => phase === "running" && Date.now() - started > request.timeout,
      );
      const waiting = filter.tag ? workloads.filter(({ phase }) => phase === "queued") : [];
      if (late.length > 0)
        await end(
          late.map(({ id }) => id),
          "deadline",
        );
      await admit(waiting);
      return (late.length > 0 ? read() : workloads).filter((workload) => wantedBy(filter, workload));
    },
    stop: (ids) => end(ids, "stop"),
    explain: async ({ id }) => ({ log: await tailOf(join(root, id, "log")) }),
  };
}

function signalAll(workloads: readonly LocalWorkload[], signal: NodeJS.Signals): void {
  for (const { pid } of workloads) {
    try {
      if (pid) process.kill(-pid, signal);
    } catch {
      // It ended by itself in the meantime.
    }
  }
}
