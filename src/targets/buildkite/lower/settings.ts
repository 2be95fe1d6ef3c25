import { compact, nonEmpty } from "../../../common/objects";
import {
  type Data,
  type DataMap,
  expression,
  isExpression,
  nodeOf,
  ref,
  template,
  type Value,
  valueOf,
} from "../../../expr/node";
import { Unsupported } from "../../../expr/unsupported";
import { AMD_DEVICES, AMD_VARIABLES, containerKeys, sharedMemoryFor } from "../../../model/containers";
import type { Lane } from "../../../model/lane";
import { gpuOf } from "../../../model/runner";

const DOCKER_PLUGIN = "docker#v5.14.0";

/** The keys of a lane's steps that follow from its options. They may still hold expressions. */
export function settingsOf(lane: Lane, secretVariables: readonly string[]): DataMap {
  refuseWhatIsMissing(lane);
  const plugin = lane.container === undefined ? undefined : [{ [DOCKER_PLUGIN]: dockerOptions(lane, secretVariables) }];
  const own = lane.buildkite?.plugins;
  return compact({
    timeout_in_minutes: lane.timeoutMinutes,
    soft_fail: lane.continueOnError,
    ...concurrencyOf(lane),
    cancel_on_build_failing: lane.failFast === true || undefined,
    ...lane.buildkite,
    plugins: plugin && Array.isArray(own) ? [...(own as Data[]), ...plugin] : (plugin ?? own),
  });
}

/** The variables whose values are plain. The script works out the others. */
export function plainVariables(env: Readonly<Record<string, Value>> | undefined): DataMap {
  return Object.fromEntries(
    Object.entries(env ?? {}).flatMap(([name, value]) => (isExpression(value) ? [] : [[name, String(value)]])),
  );
}

function refuseWhatIsMissing({ call, services, github }: Lane): void {
  if (call)
    throw new Unsupported(
      'Buildkite has no reusable workflows. Give the lane only: "github", and use buildkite.trigger() or the lanes themselves there.',
    );
  if (nonEmpty(services))
    throw new Unsupported(
      'Buildkite has no service containers. Start them in a step or with the docker-compose plugin, or set only: "github".',
    );
  if (github?.environment)
    throw new Unsupported(
      'Buildkite has no environments, so nothing would hold this lane for approval. Set only: "github", and give Buildkite a lane after a buildkite.block().',
    );
}

function concurrencyOf({ id, concurrency, maxParallel }: Lane): DataMap {
  if (concurrency && maxParallel !== undefined)
    throw new Unsupported("A Buildkite step has one concurrency group. Keep either concurrency or maxParallel.");
  if (concurrency?.cancelInProgress)
    throw new Unsupported(
      "A Buildkite group only queues. Use queue() here, and supersede() on the pipeline to cancel older builds.",
    );
  if (concurrency) return { concurrency: 1, concurrency_group: concurrency.group };
  // Groups span the organization, so the build's id keeps this one to its own cells.
  return maxParallel === undefined
    ? {}
    : { concurrency: maxParallel, concurrency_group: expression(template([`${id}/`, ref("github", "run_id")])) };
}

function dockerOptions(lane: Lane, secretVariables: readonly string[]): DataMap {
  const { image, env, ports, volumes, options, credentials } = containerKeys(lane.container!);
  if (options !== undefined || credentials !== undefined) {
    throw new Unsupported(
      "Buildkite's Docker plugin takes neither a container's options nor its credentials. Use docker.login() and docker.run() steps instead.",
    );
  }
  const gpu = gpuOf(lane.routes);
  const own = Object.entries((env ?? {}) as Readonly<Record<string, Value>>).map(([name, value]) =>
    valueOf(template([`${name}=`, typeof value === "object" ? nodeOf(value) : String(value)])),
  );
  return compact({
    image,
    // As on GitHub: an agent that stays would otherwise test last week's image of the same tag.
    "always-pull": true,
    shell: ["bash", "-e", "-c"],
    "propagate-environment": true,
    "propagate-uid-gid": true,
    "mount-buildkite-agent": true,
    environment: nonEmpty([
      ...own,
      ...secretVariables,
      ...(gpu ? (gpu.vendor === "amd" ? AMD_VARIABLES : ["CUDA_VISIBLE_DEVICES"]) : []),
    ]),
    publish: ports,
    volumes,
    gpus: gpu?.vendor === "nvidia" ? "all" : undefined,
    devices: gpu?.vendor === "amd" ? AMD_DEVICES : undefined,
    "additional-groups": gpu?.vendor === "amd" ? ["video"] : undefined,
    "shm-size": gpu && sharedMemoryFor(gpu),
  });
}
