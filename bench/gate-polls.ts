import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { KUBERNETES_TOOLS } from "../test/engines/gate/clusters/start";
import { bundlePath } from "../test/support/files";
import { primusStandIn, realKubernetes } from "./gate-back-ends";
import { fairEnv, median, printTable } from "./measure";

const SIZES = [8, 80, 500];
const POLLS = 6;
const INTERVAL = 200;
const bundle = bundlePath("gate");

/** Dispatches the legs, gives each a running record with a 2 kB result, and watches `gate poll` at work. */
async function measure(root, size, backEnd) {
  const folder = mkdtempSync(join(root, "gate-"));
  const leg = { command: "train", duration: "3h", result: { file: "state.json", health: { crashes: { max: 0 } } } };
  const legs = Object.fromEntries(Array.from({ length: size }, (_, index) => [`leg-${index}`, leg]));
  const timing = { poll: `${INTERVAL}ms`, settle: "10m" };
  const spec = { version: 1, name: "bench", image: "app", scheduler: backEnd.scheduler, storage: folder, legs, timing };
  writeFileSync(join(folder, "gate.json"), JSON.stringify(spec));
  const env = { ...fairEnv, GITHUB_ACTIONS: "", BUILDKITE: "", XDG_STATE_HOME: folder, ...backEnd.env };
  const gate = (command, more) =>
    execa(process.execPath, [bundle, command, "--spec", "gate.json"], { cwd: folder, env, extendEnv: false, ...more });
  await gate("dispatch");
  const [run] = readdirSync(join(folder, "bench/runs"));
  for (const id of Object.keys(legs)) {
    const header = { version: 1, tag: run.split("-").at(-1), leg: id, start: 1, beat: 1, state: "running", exit: null };
    const result = JSON.stringify({ crashes: 0, notes: "x".repeat(2000) });
    writeFileSync(
      join(folder, "bench/runs", run, id, "record"),
      `${JSON.stringify(header)}\n${"log\n".repeat(1000)}\0\0${result}`,
    );
  }
  await backEnd.ready?.(size);

  const [earlier, requestsBefore] = [backEnd.polls().length, await backEnd.requests()];
  const polling = gate("poll", { reject: false });
  while (backEnd.polls().length < earlier + POLLS) await sleep(10);
  const requests = (await backEnd.requests()) - requestsBefore;
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${polling.pid}/status`, "utf8"))[1]) / 1024;
  const times = backEnd.polls().slice(earlier, earlier + POLLS);
  const extra = await backEnd.beside?.();
  const signalledAt = performance.now();
  polling.kill("SIGINT");
  await polling;
  const cancel = (performance.now() - signalledAt) / 1000;
  const missed = await backEnd.unstopped();
  await gate("stop");
  return {
    Legs: size,
    "Requests a poll": Math.round(requests / POLLS),
    "Poll, ms": Math.round(median(times.slice(1).map((time, index) => time - times[index] - INTERVAL))),
    "Peak MB": Math.round(peak),
    ...extra,
    "SIGINT to exit, s": cancel,
    "Not stopped by then": missed,
  };
}

export async function printCostOfPolls(root) {
  console.log("The target for requests a poll is the same number at every size.\n");

  const backEnds = { "Primus-SaFE, a stand-in on loopback": primusStandIn };
  if (existsSync(KUBERNETES_TOOLS)) backEnds["Kubernetes, a real control plane"] = realKubernetes;
  else console.log("Kubernetes is left out: scripts/install-schedulers.sh installs it.\n");

  for (const [title, open] of Object.entries(backEnds)) {
    const backEnd = await open(root);
    try {
      const rows = [];
      for (const size of SIZES) rows.push(await measure(root, size, backEnd));
      console.log(`${title}:\n`);
      printTable(rows);
    } finally {
      await backEnd.stop();
    }
  }
}
