import { type Explanation, type Filter, hasEnded, ownerIn, type Phase, type Workload } from "../scheduler";
import { ANNOTATIONS, LABELS } from "./manifest";

interface Reasoned {
  readonly reason?: string;
  readonly message?: string;
}

interface Condition extends Reasoned {
  readonly type: string;
  readonly status: string;
}

/** The fields that are read of a Job, a PyTorchJob, a pod or a Kueue Workload. */
export interface KubernetesObject {
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
    readonly ownerReferences?: readonly { readonly kind: string; readonly name: string }[];
  };
  readonly spec: { readonly suspend?: boolean; readonly runPolicy?: { readonly suspend?: boolean } };
  readonly status?: Reasoned & {
    readonly phase?: string;
    readonly conditions?: readonly Condition[];
    readonly containerStatuses?: readonly {
      readonly state?: { readonly waiting?: Reasoned; readonly terminated?: Reasoned & { readonly exitCode: number } };
    }[];
  };
}

/** Joins jobs with their pods: a job's own status shows neither that work has begun nor why it failed. */
export function workloadsIn(objects: readonly KubernetesObject[], filter: Filter): Workload[] {
  const pods = new Map<string | undefined, KubernetesObject[]>();
  for (const pod of objects.filter(({ kind }) => kind === "Pod")) {
    const owner = pod.metadata.labels?.[LABELS.name];
    pods.set(owner, [...(pods.get(owner) ?? []), pod]);
  }
  return objects.flatMap((job) => {
    const { name, annotations } = job.metadata;
    const owner = job.kind === "Pod" ? undefined : ownerIn(annotations?.[ANNOTATIONS.stamp], filter);
    return owner ? { id: name, ...owner, ...stateOf(job, pods.get(name) ?? []) } : [];
  });
}

function stateOf(job: KubernetesObject, pods: KubernetesObject[]): Omit<Workload, "id" | "stamp" | "unit"> {
  const suspended = (job.spec.runPolicy ?? job.spec).suspend === true;
  const failure = condition(job, "Failed");
  let phase: Phase = pods.some((pod) => (pod.status?.phase ?? "Pending") !== "Pending") ? "running" : "queued";
  if (condition(job, "Complete") ?? condition(job, "Succeeded")) phase = "succeeded";
  else if (failure) phase = "failed";
  else if (suspended) phase = job.metadata.annotations?.[ANNOTATIONS.stopped] ? "stopped" : "queued";
  const live = !hasEnded(phase) || pods.some((pod) => !/^(Succeeded|Failed)$/.test(pod.status?.phase ?? ""));
  if (phase === "queued") return { phase, live, reason: suspended ? "waiting for admission" : whyWaiting(pods) };
  return { phase, live, ...(failure && whyFailed(failure, pods)) };
}

function whyWaiting(pods: KubernetesObject[]): string | undefined {
  if (pods.length === 0) return "it has no pod yet";
  const reasons = pods.flatMap(({ status }) => [
    status?.conditions?.find(({ type, status: value }) => type === "PodScheduled" && value === "False"),
    status?.containerStatuses?.[0]?.state?.waiting,
  ]);
  return describe(reasons.find(Boolean));
}

function whyFailed(failure: Condition, pods: KubernetesObject[]): Explanation {
  const late = [failure, ...pods.map(({ status }) => status)].find((each) => each?.reason === "DeadlineExceeded");
  if (late) return { cause: "deadline", reason: describe(late) };
  const disruption = pods
    .map((pod) => (pod.status?.reason ? pod.status : condition(pod, "DisruptionTarget")))
    .find(Boolean);
  if (disruption) return { cause: "cluster", reason: describe(disruption) };
  const ending = pods
    .map(({ status }) => status?.containerStatuses?.[0]?.state?.terminated)
    .find((each) => each?.exitCode);
  if (!ending) return { cause: "cluster", reason: `its pod is gone, as after a preemption (${failure.reason})` };
  const causes: Record<string, Explanation["cause"]> = {
    OOMKilled: "memory",
    StartError: "cluster",
    ContainerCannotRun: "cluster",
  };
  const cause = causes[ending.reason ?? ""];
  return { exitCode: ending.exitCode, cause, reason: cause && describe(ending) };
}

function condition(object: KubernetesObject, wanted: string): Condition | undefined {
  return object.status?.conditions?.find(({ type, status }) => type === wanted && status === "True");
}

const describe = (what?: Reasoned): string | undefined =>
  what && [what.reason, what.message].filter(Boolean).join(": ");
