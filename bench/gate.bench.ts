import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { KUBERNETES_TOOLS, startCluster } from "../test/engines/gate/clusters/start";
import { gpuHoursToPass } from "../test/soak/lost-node";
import { bundlePath } from "../test/support/files";
import { fairEnv, median, printTable } from "./measure";

const SIZES = [8, 80, 500];
const POLLS = 6;
const INTERVAL = 200;
const bundle = bundlePath("gate");
const root = mkdtempSync(join(tmpdir(), "lanewright-"));

/** Dispatches the legs, gives each a running record with a 2 kB result, and watches `gate poll` at work. */
async function measure(size, backEnd) {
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

async function primusStandIn() {
  const [items, polls] = [[], []];
  let requests = 0;
  const server = createServer(async (request, response) => {
    requests++;
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    const item = items[pathname.split("/")[4]];
    if (request.method === "GET" && item) return response.end(JSON.stringify(item));
    if (request.method === "GET") {
      polls.push(Date.now());
      const found = items.filter(({ description }) => description.includes(searchParams.get("description")));
      return response.end(JSON.stringify({ totalCount: found.length, items: found }));
    }
    if (item) item.phase = "Stopped";
    else {
      const { description } = await json(request);
      items.push({ workloadId: String(items.length), description, phase: "Running" });
    }
    response.end(JSON.stringify(item ? null : items.at(-1)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const running = () => items.filter(({ phase }) => phase === "Running");
  return {
    scheduler: { kind: "primus-safe", url, workspace: "ws" },
    env: { LANEWRIGHT_GATE_TOKEN: "ak-bench" },
    polls: () => polls,
    requests: () => requests,
    unstopped: () => running().length,
    // What a shell poller pays at the least: it reads and parses nothing.
    async beside() {
      const loop = `for id; do curl -sf --noproxy '*' ${url}/api/v1/workloads/$id; done`;
      const { durationMs } = await execa("sh", ["-c", loop, "sh", ...running().map(({ workloadId }) => workloadId)]);
      return { "One curl a leg, ms": Math.round(durationMs) };
    },
    stop: () => server.close(),
  };
}

async function realKubernetes() {
  const cluster = await startCluster("kubernetes");
  const kubectl = async (...args) => (await execa("kubectl", args, { env: cluster.env })).stdout;
  const [bin, log] = [join(root, "bin"), join(root, "kubectl.log")];
  mkdirSync(bin);
  writeFileSync(log, "");
  // Notes when each list ends, and kubectl's own peak memory.
  const timed = `[ "$1" = get ] || exec "$0.real" "$@"\n/usr/bin/time -o ${log}.kb -f %M "$0.real" "$@" && echo "$(date +%s%3N) $(cat ${log}.kb)" >>${log}`;
  writeFileSync(
    join(bin, "kubectl"),
    `#!/bin/sh\n${timed.replaceAll('"$0.real"', join(KUBERNETES_TOOLS, "kubectl"))}\n`,
    { mode: 0o755 },
  );
  const lists = () =>
    readFileSync(log, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => line.split(" ").map(Number));
  const count = async (...args) => (await kubectl("get", ...args, "--output=name")).split("\n").filter(Boolean).length;
  return {
    // With no kubelet, a pod that found a node would never finish terminating.
    scheduler: { kind: "kubernetes", nodeSelector: { none: "such" }, volume: { hostPath: root } },
    env: { ...cluster.env, PATH: bin + delimiter + cluster.env.PATH },
    async ready(size) {
      while ((await count("pods")) < size) await sleep(500);
    },
    polls: () => lists().map(([time]) => time),
    async requests() {
      const counters = (await kubectl("get", "--raw=/metrics")).matchAll(
        /^apiserver_request_total\{.*resource="(?:jobs|pods)".*verb="LIST".* (\d+)$/gm,
      );
      return [...counters].reduce((sum, [, value]) => sum + Number(value), 0);
    },
    beside: () => ({ "kubectl's MB": Math.round(lists().at(-1)[1] / 1024) }),
    unstopped: () => count("jobs", "--selector=!lanewright.dev/stopped"),
    stop: cluster.stop,
  };
}

async function printCostOfLostNode() {
  const clean = await gpuHoursToPass();
  const row = async (title, options, target) => {
    const hours = await gpuHoursToPass(options);
    return {
      Run: title,
      "GPU-hours": hours.toFixed(1),
      "Times a clean run": (hours / clean).toFixed(2),
      Target: target,
    };
  };
  console.log("8 legs of 3 h on a simulated cluster, with one node lost a minute before the end:\n");
  printTable([
    await row("clean", {}, ""),
    await row("submitted again", { loseNode: true }, "1.25"),
    await row("re-run with kept passes", { loseNode: true, resubmits: 0 }, "1.25"),
    await row("re-run of every leg", { loseNode: true, resubmits: 0, keepsPasses: false }, ""),
  ]);
}

await printCostOfLostNode();
console.log("The target for requests a poll is the same number at every size.\n");

const backEnds = { "Primus-SaFE, a stand-in on loopback": primusStandIn };
if (existsSync(KUBERNETES_TOOLS)) backEnds["Kubernetes, a real control plane"] = realKubernetes;
else console.log("Kubernetes is left out: scripts/install-schedulers.sh installs it.\n");

try {
  for (const [title, open] of Object.entries(backEnds)) {
    const backEnd = await open();
    try {
      const rows = [];
      for (const size of SIZES) rows.push(await measure(size, backEnd));
      console.log(`${title}:\n`);
      printTable(rows);
    } finally {
      await backEnd.stop();
    }
  }
} finally {
  rmSync(root, { recursive: true, force: true });
}
