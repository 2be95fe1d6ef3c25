import { github, secrets, strategy } from "../../builders/contexts";
import { runtimeDraft } from "../../builders/steps/runtime";
import { type Built, defineStep, type Step, type StepContext } from "../../builders/steps/step";
import { formatDuration } from "../../common/duration";
import { GITHUB_LIMITS } from "../../common/limits";
import { nonEmpty } from "../../common/objects";
import type { Origin } from "../../common/origin";
import type { Scalar } from "../../expr/typed";
import { refsIn } from "../../expr/walk";
import type { Target } from "../../model/declared";
import type { PermissionScopes } from "../../model/pipeline";
import { GATE_ENV } from "../../runtime/gate/spec";
import type { CompiledGate } from "./compile";

const TITLES = {
  resolve: "Choose the legs",
  stage: "Build onto shared storage",
  run: "Run the legs",
  dispatch: "Dispatch the legs",
  poll: "Judge the legs",
  stop: "Stop the workloads",
  close: "Close the statuses",
  sweep: "Stop abandoned workloads",
} as const;

type GateCommand = keyof typeof TITLES;
type Env = Readonly<Record<string, Scalar>>;

/** A gate and the line that declared it. */
export interface DeclaredGate extends CompiledGate {
  readonly origin: Origin;
}

/** The step for one command of the gate's runtime. One that makes workloads brings its own cleanup. */
export function gateStep<Output extends string = never>(
  gate: DeclaredGate,
  command: GateCommand,
  { env = {}, outputs = [] }: { readonly env?: Env; readonly outputs?: readonly Output[] } = {},
): Step<Output> {
  return defineStep<Output>((context) => {
    for (const message of gate.mistakes) context.pipeline.report(gate.origin, message);
    if (command === "run" || command === "poll") checkTime(gate, context);
    if (command === "run" || command === "dispatch") context.cleanUp(drafts(gate, "stop", context));
    return drafts(gate, command, context, env, outputs);
  }).named(TITLES[command]);
}

function drafts(
  gate: CompiledGate,
  command: GateCommand,
  context: StepContext,
  more: Env = {},
  outputs: readonly string[] = [],
): Built {
  const { name, spec, env } = gate;
  const schedules = !["resolve", "stage", "close"].includes(command);
  const dispatches = command === "run" || command === "dispatch";
  const shared = {
    ...(schedules && env.access),
    ...((dispatches || command === "stage") && env.storage),
    ...(dispatches && env.legs),
    ...(command === "stage" && env.build),
    ...(schedules && context.lane.hasMatrix && { [GATE_ENV.instance]: strategy["job-index"] }),
    ...more,
  };
  const scopes = scopesFor(command, spec?.reports ?? false);
  if (scopes && context.targets.includes("github")) context.permit(scopes);
  const tokens: Record<Target, Env> = {
    github: scopes ? { GITHUB_TOKEN: github.token } : {},
    buildkite: {
      ...(scopes?.statuses && { GITHUB_TOKEN: secrets(`${gate.prefix}_GITHUB_TOKEN`) }),
      ...(command === "sweep" && { BUILDKITE_API_TOKEN: secrets(`${gate.prefix}_BUILDKITE_TOKEN`) }),
    },
  };
  const call = {
    command: "gate",
    name: TITLES[command],
    args: [command],
    spec: { name: String(name), content: spec?.content ?? {} },
    outputs,
  };
  const waiver = "zizmor: ignore[secrets-outside-env] an environment's approval would hold up stops and sweeps";
  const secretNames = Object.entries(shared).filter(([, value]) => refsIn(value).some(([root]) => root === "secrets"));
  const comments = nonEmpty(Object.fromEntries(secretNames.map(([variable]) => [`env/${variable}#`, waiver])));
  return context.targets.map((only) => ({
    ...runtimeDraft({ ...call, env: { ...shared, ...tokens[only] } }, context),
    ...(only === "github" && comments && { comments }),
    only,
  }));
}

function scopesFor(command: GateCommand, reports: boolean): PermissionScopes | undefined {
  if (command === "stage") return undefined;
  if (command === "sweep") return { actions: "read" };
  if (command === "resolve" || command === "close") return reports ? { statuses: "write" } : undefined;
  return { actions: "read", "pull-requests": reports ? "write" : "read", ...(reports && { statuses: "write" }) };
}

/** The lane must outlast the gate's last deadline, and so must the token that closes its statuses. */
function checkTime({ name, spec }: CompiledGate, { lane, targets, report }: StepContext): void {
  if (!spec) return;
  const needed = `Gate "${name}" can take ${formatDuration(spec.ladder.job)}, queueing included`;
  const minutes = spec.ladder.job / 60_000;
  const onGithub = targets.includes("github");
  const allowed = lane.timeoutMinutes ?? (onGithub ? GITHUB_LIMITS.hostedJobMinutes : Infinity);
  if (minutes > allowed) {
    report(
      `${needed}, but lane "${lane.id}" ends after ${formatDuration(allowed * 60_000)}. Give the lane the gate's timeout, or shorten timing.queue.`,
    );
  }
  if (onGithub && spec.reports && minutes > GITHUB_LIMITS.tokenMinutes) {
    report(
      `${needed}, but GitHub's token lasts 24h, so its statuses could never close. Shorten the longest leg or timing.queue, or set report: false.`,
    );
  }
}
