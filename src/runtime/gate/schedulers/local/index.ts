import { spawn } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { counted } from "../../../../common/counted";
import { writeAtomically } from "../../../../common/write-atomically";
import { formatStamp } from "../../stamp";
import { workloadMark } from "../../wrapper/script";
import { KEEP_RECORDS, type Scheduler, SchedulerError, wantedBy } from "../scheduler";
import { tailOf } from "../tail";
import { admitTo, findGpus } from "./queue";
import { askWrapper } from "./ask";
import { type LocalWorkload, readAll, readOne } from "./records";

// It writes its pid and then looks for a stop. A stop does the reverse, so one of them always sees the other.
const LAUNCHER = `echo $$ >"$1/pid"; [ -e "$1/stopping" ] && exit; trap : TERM
sh "$1/script.sh" >"$1/log" 2>&1; echo $? >"$1/exit"`;

// As on a cluster, a leg gets none of the CI job's tokens. GitHub's runner finds a job's orphans by the tracking id.
const KEPT =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|CI|XDG_\w+|LD_LIBRARY_PATH|PYTHONPATH|VIRTUAL_ENV|CONDA_PREFIX|(CUDA|ROCM|HF)_(HOME|PATH)|(CUDA|HIP|NVIDIA|ROCR)_VISIBLE_DEVICES|DOCKER_HOST|SSL_CERT_\w+|(https?|no)_proxy|RUNNER_TRACKING_ID|LW_DEVICE_ROOT)$/i;

/** Runs workloads as processes on this machine, and queues those that need a GPU until one is free. */
export function localScheduler(root: string, wrapper: string, fullEnv: NodeJS.ProcessEnv): Scheduler {
  const env = Object.fromEntries(Object.entries(fullEnv).filter(([name]) => KEPT.test(name)));
  let finding: Promise<string[]> | undefined;
  const ownGpus = (): Promise<string[]> => (finding ??= findGpus(wrapper, env));
  const admit = (waiting: readonly LocalWorkload[]): Promise<void> => admitTo(root, waiting, ownGpus, start);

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

  async function end(ids: readonly string[], why: "stop" | "deadline"): Promise<void> {
    const reread = (): LocalWorkload[] => ids.flatMap((id) => readOne(root, id) ?? []).filter(({ live }) => live);
    for (const { folder, phase } of reread()) if (phase !== "stopped") writeFileSync(join(folder, "stopping"), why);
    const targets = reread();
    if (targets.length === 0) return;
    signalAll(targets, "SIGTERM");
    await askWrapper(wrapper, env, "end", targets.map(({ stamp, unit }) => workloadMark(stamp.tag, unit)).join("|"));
    for (let waits = 0; waits < 40 && reread().some(({ pid }) => pid); waits++) await sleep(50);
    signalAll(reread(), "SIGKILL");
    for (const { folder } of targets) writeFileSync(join(folder, "stopped"), "");
  }

  return {
    async check(requests) {
      const largest = requests.reduce((most, { gpus }) => Math.max(most, gpus), 0);
      if (largest === 0 || largest <= (await ownGpus()).length) return;
      throw new SchedulerError(
        "refused",
        `A workload needs ${counted(largest, "GPU")}, and this machine has ${(await ownGpus()).length}.`,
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
      const lateIds = late.map(({ id }) => id);
      await end(lateIds, "deadline");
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
