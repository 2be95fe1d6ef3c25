import * as z from "zod";
import { strict, text } from "./fields";

const local = strict({ kind: z.literal("local") });

const kubernetes = strict({
  kind: z.literal("kubernetes"),
  /** Default: the kubeconfig's own. */
  namespace: text.optional(),
  context: text.optional(),
  workload: z.enum(["Job", "PyTorchJob"]).default("Job"),
  /** Whose GPUs to ask for: `nvidia.com/gpu` (the default) or `amd.com/gpu`. */
  vendor: z.enum(["nvidia", "amd"]).default("nvidia"),
  /** The pods' PriorityClass. */
  priorityClass: text.optional(),
  /** Submits through Kueue: a LocalQueue, and optionally a WorkloadPriorityClass. */
  kueue: strict({ queue: text, priorityClass: text.optional() }).optional(),
  /** The volume that holds the gate's `storage`. Pods mount it at `mountPath`, where the runner has it too. */
  volume: z.union([strict({ claim: text, mountPath: text }), strict({ hostPath: text })]).optional(),
  serviceAccount: text.optional(),
  imagePullSecrets: z.array(text).default([]),
  nodeSelector: z.record(text, z.string()).default({}),
  /** Keys of taints to tolerate. The GPU resource's own taint always is. */
  tolerate: z.array(text).default([]),
});

const slurm = strict({
  kind: z.literal("slurm"),
  partition: text.optional(),
  account: text.optional(),
  /** The quality of service, which is how Slurm lets an ordinary user raise priority. */
  qos: text.optional(),
  /** Lowers priority. */
  nice: z.int().min(0).optional(),
  /** Such as "h100". */
  gpuType: text.optional(),
  constraint: text.optional(),
});

const primus = strict({
  kind: z.literal("primus-safe"),
  /** The API's base URL. Default: the variable `<prefix>_URL`. */
  url: z.url({ protocol: /^https?$/ }).optional(),
  /** Default: the variable `<prefix>_WORKSPACE`. */
  workspace: text.optional(),
  /** 2, the highest, needs a workspace admin's key. */
  priority: z.literal([0, 1, 2]).default(1),
});

export const schedulerSchema = z.discriminatedUnion("kind", [local, kubernetes, slurm, primus], {
  error: 'Expected a kind of "local", "kubernetes", "slurm" or "primus-safe"',
});

export type KubernetesSettings = z.output<typeof kubernetes>;
export type SlurmSettings = z.output<typeof slurm>;
export type PrimusSettings = z.output<typeof primus>;

/** Whether its workloads are pods, and not plain processes. */
export function runsImages({ kind }: z.output<typeof schedulerSchema>): boolean {
  return kind === "kubernetes" || kind === "primus-safe";
}
