import { spawn } from "node:child_process";
import { once } from "node:events";

/** Runs a workload's command on this machine as a node would: a bare environment, its GPUs, and one log. */
export function startContainer([program, ...args], { gpus = 0, env = {} } = {}) {
  const devices = Array.from({ length: gpus }, (_, index) => `GPU-${index}`).join(",");
  const child = spawn(program, args, {
    env: { PATH: process.env.PATH, NVIDIA_VISIBLE_DEVICES: devices, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const container = { log: "", exitCode: undefined, stop: () => (child.kill(), container.ended) };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (container.log += chunk));
  container.ended = once(child, "close").then(([code]) => (container.exitCode = code ?? 143));
  return container;
}
