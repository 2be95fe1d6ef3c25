import { chmodSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { InputError } from "../../common/errors";
import { unique } from "../../common/objects";
import { requireEnv, variablesMatching } from "../host/env";
import type { Host } from "../host/host";
import { stageFolder } from "./plan/stage";
import type { RunState } from "./run/state";
import { folderOf } from "./run/submissions";
import type { WorkloadRequest } from "./schedulers/scheduler";
import { type GateSpec, SECRET_CARRIER, traitsOf } from "./spec";
import { shortHash } from "./stamp";
import { storageOf } from "./storage";
import { legsOf, requestFor, type Unit } from "./units";
import { nodeFolders } from "./wrapper/record";
import { wrapper } from "./wrapper/source";

// Linux's limit for one argument, which a pod's or a job's script becomes.
const MAX_SCRIPT_BYTES = 128 * 1024 - 1;
const TOOLCHAIN = /^(LD_LIBRARY_PATH|PYTHONPATH|VIRTUAL_ENV|CONDA_PREFIX|(CUDA|ROCM)_(HOME|PATH))$/;

/** What the legs get from the step that dispatches them. */
export function variablesOf(spec: GateSpec, { env }: Host): { image?: string; env: Record<string, string> } {
  const unset = spec.forward.filter((name) => env[name] === undefined);
  if (unset.length > 0)
    throw new InputError(`The legs read ${unset.join(", ")}, which a pipeline would set. Export them.`);
  return {
    image: typeof spec.image === "object" ? requireEnv(env, spec.image.env, "the legs' image") : spec.image,
    env: Object.fromEntries(spec.forward.map((name) => [name, env[name] ?? ""])),
  };
}

/** In a terminal, a CI secret is read from the variable in which its leg gets it, such as HF_TOKEN. */
export function readSecretsByOwnName({ legs }: GateSpec, { env }: Host): void {
  for (const [name, reference] of Object.values(legs).flatMap(({ secrets }) => Object.entries(secrets))) {
    if ("env" in reference && reference.env.startsWith(SECRET_CARRIER) && !env[reference.env]) reference.env = name;
  }
}

/** The values of the legs' CI secrets. It names all that are missing. */
export function requireSecrets(spec: GateSpec, { env }: Host, legs: readonly string[]): string[] {
  const references = legs.flatMap((id) => Object.values(spec.legs[id]?.secrets ?? {}));
  const names = unique(references.flatMap((reference) => ("env" in reference ? reference.env : [])));
  const unset = names.filter((name) => !env[name]?.trim());
  if (unset.length > 0) throw new InputError(`The legs' secrets need a value in ${unset.join(", ")}. Set each.`);
  return names.map((name) => env[name]?.trim() ?? "");
}

export function digestOfVariables(spec: GateSpec, host: Host): string {
  const inherits = host.platform === "terminal" && traitsOf(spec.scheduler).runsOnRunner;
  return shortHash(JSON.stringify({ ...variablesOf(spec, host), ...(inherits && { shell: toolchainOf(host) }) }));
}

/** What a leg on this machine takes from the shell that says which programs and libraries it runs. */
function toolchainOf({ env }: Host): unknown {
  // npx adds these, and the same shell has none without it.
  const path = env.PATH?.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  return [path, Object.entries(variablesMatching(env, TOOLCHAIN)).toSorted()];
}

export async function requestsFor(
  { spec, host }: { readonly spec: GateSpec; readonly host: Host },
  state: RunState,
  units: readonly Unit[],
): Promise<WorkloadRequest[]> {
  const { plan, stamp } = state;
  const storage = storageOf(spec, host);
  const { image, env } = variablesOf(spec, host);
  env.CI_VERSION = plan.ciVersion;
  if (spec.build && storage) env.STAGE_DIR = stageFolder(storage, spec, plan);
  // Python would hold its output back, which empties the log and looks like a stall.
  env.PYTHONUNBUFFERED ??= "1";
  for (const value of requireSecrets(spec, host, legsOf(units))) await host.mask(value);
  const requests = units.map((unit) => {
    const folder = folderOf(state, unit.resubmission);
    return requestFor(spec, unit, stamp, { wrapper, tag: stamp.tag, image, storage, folder, env });
  });
  const large = requests.find(({ script }) => Buffer.byteLength(script) > MAX_SCRIPT_BYTES);
  if (large)
    throw new InputError(`The commands and variables of ${large.unit} exceed 128 kB. Stage them as files instead.`);
  return requests;
}

export function makeLegFolders({ scheduler }: GateSpec, state: RunState, units: readonly Unit[]): void {
  for (const unit of units) {
    const folder = folderOf(state, unit.resubmission);
    if (!folder) return;
    for (const node of unit.legs.flatMap(([id, leg]) => nodeFolders(id, leg.nodes))) {
      mkdirSync(join(folder, node), { recursive: true });
      // A pod's user is not the runner's.
      if (traitsOf(scheduler).runsImages) chmodSync(join(folder, node), 0o1777);
    }
  }
}
