import { expect, test } from "vitest";
import { probeFor } from "../../../src/runtime/gpu/probe";
import { prove } from "../../../src/runtime/gpu/prove";
import { ProbeError } from "../../../src/runtime/gpu/tool";
import { gpuHosts, gpuStandIn } from "../../support/gpu-stand-ins";

async function objections(vendor, host, env = {}, count = 1) {
  const probe = probeFor(vendor, { env: { ...gpuStandIn(vendor, host).env, ...env } });
  return (await prove(probe, { count, maxUsedMib: 1024 })).objections.join("\n");
}
const { healthy, held, missingGpu } = gpuHosts;
const reordered = { gpus: [{ usedMib: 9000, hipId: 1 }, { hipId: 0 }] };

test.each([
  ["another runner's GPU is busy", "nvidia", held(), { CUDA_VISIBLE_DEVICES: "1" }],
  ["another runner's GPU is lost", "nvidia", missingGpu(), { CUDA_VISIBLE_DEVICES: "0" }],
  ["the GPU is named by the start of its UUID", "nvidia", held(), { NVIDIA_VISIBLE_DEVICES: "GPU-1111" }],
  ["a container has renumbered its GPUs", "nvidia", healthy(), { NVIDIA_VISIBLE_DEVICES: "6,7", container: "podman" }],
  ["the card has no ECC", "nvidia", { gpus: [{ ecc: null }] }, {}],
  ["memory errors are old", "nvidia", { gpus: [{ ecc: 3 }] }, {}],
  [
    "another slice is busy",
    "nvidia",
    { gpus: [{ usedMib: 9000, slices: ["MIG-a"] }] },
    { CUDA_VISIBLE_DEVICES: "MIG-a" },
  ],
  ["HIP counts within ROCr's list", "amd", held(3), { ROCR_VISIBLE_DEVICES: "2,0", HIP_VISIBLE_DEVICES: "0" }],
  ["HIP's order is not amd-smi's", "amd", reordered, { HIP_VISIBLE_DEVICES: "0" }],
  ["amd-smi is an old release", "amd", { ...held(), oldAmdSmi: true }, { ROCR_VISIBLE_DEVICES: "1" }],
])("the GPUs are fit when %s", async (_, vendor, host, env) => {
  expect(await objections(vendor, host, env)).toBe("");
});

test.each([
  ["GPU is lost", "nvidia", missingGpu(), { CUDA_VISIBLE_DEVICES: "1" }],
  ["names GPU 5, which is not there", "nvidia", healthy(), { CUDA_VISIBLE_DEVICES: "0,5" }],
  ["hides every GPU", "nvidia", healthy(), { CUDA_VISIBLE_DEVICES: "" }],
  ["hides every GPU", "amd", healthy(), { HIP_VISIBLE_DEVICES: "-1" }],
  ["requires reset", "nvidia", { gpus: [{ requiresReset: true }] }, {}],
  ["remap pending", "nvidia", { gpus: [{ remapPending: true }] }, {}],
  ["status 9", "nvidia", { ...healthy(), noDriver: true }, {}],
  ["Driver not initialized", "amd", { ...healthy(), noDriver: true }, {}],
  ["neither activity nor memory", "amd", { gpus: [{ usedMib: null, utilization: null }] }, {}],
  ["cannot be seen from here", "amd", reordered, { HIP_VISIBLE_DEVICES: "1" }],
  ["pid 4242", "nvidia", { gpus: [{ ...held().gpus[0], usedMib: null }] }, {}],
])("the objection says %j on %s", async (words, vendor, host, env) => {
  expect(await objections(vendor, host, env)).toContain(words);
});

test("one GPU named twice counts once", async () => {
  expect(await objections("nvidia", healthy(), { CUDA_VISIBLE_DEVICES: "0,GPU-0000" }, 2)).toContain(
    "this runner has 1",
  );
});

test("a card that reports only its processes is not free when they cannot be listed", async () => {
  const probe = {
    read: async () => ({ gpus: [{ index: 0 }], problems: [] }),
    holders: () => Promise.reject(new ProbeError("nvidia-smi did not answer", "hung")),
  };
  expect((await prove(probe, { count: 1, maxUsedMib: 1024 })).objections).toEqual(["nvidia-smi did not answer"]);
});
