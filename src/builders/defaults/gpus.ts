import { picksOwnGpus } from "../../model/containers";
import type { Lane } from "../../model/lane";
import { type Gpu, gpuOf } from "../../model/runner";
import type { LaneOptions } from "../lane-options";
import { runtimeDraft } from "../steps/runtime";
import { lines, type Script, sh } from "../steps/sh";
import { defineStep, type Step } from "../steps/step";

type GpuCheck = Exclude<LaneOptions["gpuCheck"], false>;

/** The first steps of a lane on GPUs. */
export function gpuProof(lane: Lane, options: LaneOptions["gpuCheck"]): Step[] {
  const gpu = gpuOf(lane.routes);
  if (!gpu) return [];
  const seesEveryGpu = gpu.vendor === "nvidia" && lane.container !== undefined && !picksOwnGpus(lane.container);
  return [...(seesEveryGpu ? [keepToAssignedGpus()] : []), ...(options === false ? [] : [check(lane, gpu, options)])];
}

function check({ routes }: Lane, gpu: Gpu, { wait, maxUsedMib }: GpuCheck = {}): Step {
  const args = [
    `--vendor=${gpu.vendor}`,
    `--count=${Math.min(...routes.map(({ runner }) => runner.gpu?.count ?? gpu.count))}`,
    ...(wait === undefined ? [] : [`--wait=${wait}`]),
    ...(maxUsedMib === undefined ? [] : [`--max-used-mib=${maxUsedMib}`]),
  ];
  return defineStep((context) => runtimeDraft({ command: "gpu", name: "Prove the GPUs", args }, context));
}

/** The service starts a lane's container with all of the host's GPUs, so CUDA has to apply the runner's list, in nvidia-smi's order. */
function keepToAssignedGpus(): Step {
  const applying = (read: Script): Script =>
    lines([
      read,
      sh`
        case $assigned in
          '' | all | void | /*) ;;
          *) printf '%s\n' "CUDA_VISIBLE_DEVICES=$assigned" CUDA_DEVICE_ORDER=PCI_BUS_ID >> "$GITHUB_ENV" ;;
        esac
      `,
    ]);
  // Docker overwrites the variable for a container's own command, but not for the `docker exec` that a GitHub step is.
  const onGithub = sh`assigned=$NVIDIA_VISIBLE_DEVICES`;
  const onBuildkite = sh`
    # An agent that cannot be asked must not pass for one with no list.
    buildkite-agent env get BUILDKITE_JOB_ID > /dev/null
    assigned=$(buildkite-agent env get NVIDIA_VISIBLE_DEVICES 2> /dev/null) || true
  `;
  const name = "Keep to this runner's GPUs";
  return defineStep(
    () => [applying(onGithub).with({ name, only: "github" }), applying(onBuildkite).with({ name, only: "buildkite" })],
    { inWorkspace: true },
  );
}
