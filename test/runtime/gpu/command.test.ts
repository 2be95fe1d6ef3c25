import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { runBundle, scratch } from "../../support/cli";
import { gpuHosts, gpuStandIn } from "../../support/gpu-stand-ins";

const gpu = (env, ...args) => runBundle("gpu", args, { all: true, env });

describe.each(["nvidia", "amd"])("on %s", (vendor) => {
  const check = (host, ...args) =>
    gpu(gpuStandIn(vendor, host).env, `--vendor=${vendor}`, "--count=2", "--wait=0s", ...args);

  test("a healthy host passes", async () => {
    expect(await check(gpuHosts.healthy())).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining("2 GPUs healthy and free"),
    });
  });

  test("a missing GPU is an infrastructure fault that names the host", async () => {
    const { exitCode, all } = await check(gpuHosts.missingGpu());
    expect(exitCode).toBe(1);
    expect(all).toContain(`Infrastructure fault on ${hostname()}`);
    expect(all).toContain("needs 2 GPUs");
  });

  test("the count may come from the environment", async () => {
    const env = { ...gpuStandIn(vendor, gpuHosts.healthy()).env, LANEWRIGHT_GPU_COUNT: "16" };
    const { exitCode, all } = await gpu(env, `--vendor=${vendor}`, "--wait=0s");
    expect([exitCode, all]).toEqual([1, expect.stringContaining("needs 16 GPUs")]);
  });

  test("a held GPU names its process", async () => {
    const { exitCode, all } = await check(gpuHosts.held());
    expect(exitCode).toBe(1);
    expect(all).toContain("pid 4242 (python3) holds 39990 MiB on GPU 0");
  });

  test("a hanging probe fails the lane and does not hang it", async () => {
    const { exitCode, all } = await check(gpuHosts.hanging(), "--probe-timeout=300ms");
    expect(exitCode).toBe(1);
    expect(all).toContain(`${vendor}-smi did not answer within 300ms`);
  });
});

test.each([
  ["mig-slice-busy", "nvidia", { CUDA_VISIBLE_DEVICES: "MIG-bbbb" }, 1, "pid 4242 (python) holds 30150 MiB"],
  ["rocm60-plain-numbers", "amd", {}, 0, "GPU 0: 12 MiB in use"],
])("the case %s gets its verdict", async (name, vendor, assigned, exitCode, words) => {
  const { env } = gpuStandIn(vendor);
  const PATH = `${join(import.meta.dirname, "fixtures", name)}:${process.env.PATH}`;
  const result = await gpu({ ...env, ...assigned, PATH }, `--vendor=${vendor}`, "--count=1", "--wait=0s");
  expect(result).toMatchObject({ exitCode, all: expect.stringContaining(words) });
});

test("it waits for memory to be freed", async () => {
  const smi = gpuStandIn("nvidia", gpuHosts.held());
  const running = gpu(smi.env, "--vendor=nvidia", "--count=2");
  await vi.waitUntil(() => smi.calls().some((call) => call.includes("compute-apps")), { timeout: 30_000 });
  smi.set(gpuHosts.healthy());
  expect(await running).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("Waiting up to 1m") });
});

test("a host without the vendor's tool fails at once", async () => {
  const { exitCode, all } = await gpu({ PATH: scratch() }, "--vendor=nvidia", "--count=1", "--wait=1h");
  expect(exitCode).toBe(1);
  expect(all).toContain("nvidia-smi is not on the PATH");
});

test("a count of zero is wrong usage, never a green lane", async () => {
  expect(await gpu({}, "--vendor=amd", "--count=0")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("--count"),
  });
});

test.each([
  ["true", "0,1", 0, '"true" passed'],
  ["true", "0", 1, "The lane needs 2 and NPUS lists 1"],
  ["echo Alarm; false | cat", "0,1", 1, "ended with status 1: Alarm"],
  ["no-such-smi info", "0,1", 1, "not found"],
  ["exec sleep 60", "0,1", 1, "did not answer within 2s"],
])("another accelerator is judged by %j and its list %s", async (health, list, exitCode, message) => {
  const flags = ["--vendor=npu", "--count=2", "--variable=NPUS", `--health=${health}`, "--wait=0s"];
  const timeout = health.includes("sleep") ? "2s" : "1m";
  expect(await gpu({ NPUS: list }, ...flags, `--probe-timeout=${timeout}`)).toMatchObject({
    exitCode,
    all: expect.stringContaining(message),
  });
});
