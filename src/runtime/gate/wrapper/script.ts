import { toMilliseconds } from "../../../common/duration";
import { shellQuote, singleQuote } from "../../../common/shell/quote";
import type { GateSpec } from "../spec/gate";
import { legLimit, timingOf } from "../spec/ladder";
import type { Leg, SecretReference } from "../spec/leg";
import { toMebibytes } from "../spec/fields";
import { gpusOf } from "../spec/rules";
import { traitsOf } from "../spec/scheduler";
import { shortHash } from "../stamp";
import type { Unit } from "../units";

/** What a dispatch knows and the spec does not. */
export interface ScriptContext {
  /** The text that source.ts joins. Its comments are not shipped. */
  readonly wrapper: string;
  readonly tag: string;
  readonly image?: string;
  readonly storage?: string;
  /** This run's folder under `storage`. */
  readonly folder?: string;
  /** For every leg. */
  readonly env: Readonly<Record<string, string>>;
}

type Assignments = Record<string, string | number | boolean | undefined>;

// Only a leg's first node is expected to print, or to write a result.
const AS_WORKER: Assignments = { worker: true, stall: 0, relaunches: 0, result: undefined };

/** The whole script of one of a workload's nodes, and the secrets that it expects in its environment. */
export function workloadScript(
  spec: GateSpec,
  unit: Unit,
  context: ScriptContext,
  role: "first" | "worker" = "first",
): { script: string; secrets: Record<string, SecretReference> } {
  const secrets: [string, SecretReference][] = [];
  const legs = unit.legs.map(([id, leg], index) => {
    const loads = Object.entries(leg.secrets).map(([name, reference]) => {
      const carrier = `LW_SECRET_${secrets.length}`;
      secrets.push([carrier, reference]);
      return `lw_secret ${name} ${carrier} ${shellQuote(secretFile(spec, reference) ?? "")}`;
    });
    const mark = workloadMark(context.tag, unit.id) + String(index).padStart(3, "0");
    const container = unit.host?.containers ? containerSettings(leg, unit, context) : {};
    const own = role === "worker" ? AS_WORKER : { workers: leg.nodes - 1 };
    return assign({
      ...legSettings(spec, id, leg, context),
      ...container,
      ...own,
      mark,
      load_secrets: loads.join("\n"),
    });
  });
  const host = assign({
    gpus: unit.gpus,
    // A cluster shows a workload its own GPUs alone. One machine, or one pod for several legs, shows them all.
    pin: unit.gpus > 0 && (unit.host !== undefined || traitsOf(spec.scheduler).runsOnRunner),
    containers: unit.host?.containers,
    host_setup: unit.host?.setup,
  });
  const script = [
    "#!/bin/sh",
    `w=${singleQuote(context.wrapper.replace(/^\s*(#.*\n)?/gm, ""))}`,
    `export LW_SECRETS=${secrets.length}`,
    `exec sh -c "$w" lanewright host "$w" ${[host, ...legs].map(singleQuote).join(" \\\n")}\n`,
  ].join("\n");
  return { script, secrets: Object.fromEntries(secrets) };
}

/** Twelve digits that start the mark of every process of the workload's legs. */
export function workloadMark(tag: string, unit: string): string {
  return String(1e11 + (Number.parseInt(shortHash(tag, unit), 16) % 9e11));
}

function legSettings(spec: GateSpec, id: string, leg: Leg, context: ScriptContext): Assignments {
  const env = Object.entries({ ...context.env, ...leg.env });
  return {
    tag: context.tag,
    id,
    dir: context.folder && `${context.folder}/${id}`,
    storage: context.storage,
    command: leg.command,
    env: env.map(([name, value]) => `export ${name}=${shellQuote(value)}`).join("\n"),
    secrets: Object.keys(leg.secrets).join(" "),
    result: leg.result?.file,
    background: leg.background ?? (leg.result ? "wait" : "fail"),
    limit: Math.ceil(legLimit(spec, leg) / 1000),
    stall: seconds(leg.stall),
    relaunches: leg.relaunches,
    // As often as anyone reads it.
    beat: Math.min(10, Math.ceil(timingOf(spec).poll / 1000)),
    setup: leg.setup?.command,
    setup_limit: seconds(leg.setup?.timeout),
    attempts: leg.setup?.attempts ?? 1,
    pause: seconds(leg.setup?.pause),
    gpus: gpusOf(spec, leg),
  };
}

function containerSettings(leg: Leg, { host }: Unit, context: ScriptContext): Assignments {
  const mounts = new Set(host?.mounts);
  if (Object.values(leg.secrets).some((reference) => "secret" in reference)) mounts.add("/etc/secrets");
  const files = new Set(Object.values(leg.secrets).flatMap((reference) => ("file" in reference ? reference.file : [])));
  const flags = [
    leg.cpus && `--cpus ${leg.cpus}`,
    leg.memory && `--memory ${toMebibytes(leg.memory)}m`,
    leg.sharedMemory && `--shm-size ${toMebibytes(leg.sharedMemory)}m`,
    ...[...mounts].map((path) => `-v ${path}:${path}`),
    ...[...files].map((path) => `-v ${path}:${path}:ro`),
  ];
  return { image: leg.image ?? context.image, docker_flags: flags.filter(Boolean).join(" ") };
}

function secretFile({ scheduler }: GateSpec, reference: SecretReference): string | undefined {
  if ("file" in reference) return reference.file;
  const { secretsFolder } = traitsOf(scheduler);
  return "secret" in reference && secretsFolder ? `${secretsFolder}/${reference.secret}/${reference.key}` : undefined;
}

/** Every variable is assigned, so that one leg's settings never show through the next one's. */
function assign(values: Assignments): string {
  return Object.entries(values)
    .map(([name, value]) => `lw_${name}=${value === undefined || value === false ? "" : shellQuote(String(value))}`)
    .join(" ");
}

const seconds = (duration?: string): number => (duration ? Math.ceil(toMilliseconds(duration) / 1000) : 0);
