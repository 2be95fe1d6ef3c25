import { expect, test, vi } from "vitest";
import { probeFor } from "../../../src/runtime/gpu/probe";
import { gpuHosts, gpuStandIn } from "../../support/gpu-stand-ins";

// The tests themselves often run in a container.
vi.mock("../../../src/runtime/gpu/assignment", async (original) => ({
  ...(await original()),
  inContainer: () => false,
}));

test.each([
  ["1", [expect.stringContaining("gives containers GPU 1")]],
  ["0", []],
])("with GPU 0 proved, containers are given GPU %s", async (runtime, problems) => {
  const { env } = gpuStandIn("nvidia", gpuHosts.healthy());
  const probe = probeFor("nvidia", { env: { ...env, CUDA_VISIBLE_DEVICES: "0", NVIDIA_VISIBLE_DEVICES: runtime } });
  expect((await probe.read()).problems).toEqual(problems);
});
