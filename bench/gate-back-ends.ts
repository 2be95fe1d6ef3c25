import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { KUBERNETES_TOOLS, startCluster } from "../test/engines/gate/clusters/start";

// The schedulers that the benchmark of a poll runs against. Each counts the requests that it gets.

export async function primusStandIn() {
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

export async function realKubernetes(root) {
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
