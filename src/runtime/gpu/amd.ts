import * as z from "zod/mini";
import { assignmentIn, select } from "./assignment";
import type { Environment, Gpu, Holder, Probe, Reading } from "./gpu";
import { ProbeError, type Tool } from "./tool";

/** Any value, or a whole section, may be "N/A". */
const maybe = <Schema extends z.ZodMiniType>(schema: Schema) => z.catch(z.optional(schema), undefined);
const quantity = maybe(z.object({ value: z.number() }));

const metrics = z.object({
  gpu: z.number(),
  usage: maybe(z.object({ gfx_activity: quantity })),
  mem_usage: maybe(z.object({ used_vram: quantity })),
  ecc: maybe(z.object({ total_uncorrectable_count: maybe(z.number()) })),
});
const identity = z.object({ gpu: z.number(), hip_id: maybe(z.number()), hip_uuid: maybe(z.string()) });
const processInfo = z.object({
  pid: z.number(),
  name: z.string(),
  memory_usage: maybe(z.object({ vram_mem: quantity })),
});
const processes = z.object({ gpu: z.number(), process_list: z.array(z.object({ process_info: maybe(processInfo) })) });

export class AmdProbe implements Probe {
  constructor(
    private readonly smi: Tool,
    private readonly env: Environment,
  ) {}

  async read(): Promise<Reading> {
    const host = (await this.ask(metrics, "metric", "--usage", "--mem-usage", "--ecc")).map(toGpu);
    // HIP's variable, or CUDA's in its place, counts within what ROCr's leaves visible.
    const assignments = [
      assignmentIn(this.env, "ROCR_VISIBLE_DEVICES"),
      assignmentIn(this.env, "HIP_VISIBLE_DEVICES") ?? assignmentIn(this.env, "CUDA_VISIBLE_DEVICES"),
    ].filter((assignment) => assignment !== undefined);
    let reading: Reading = { gpus: assignments.length > 0 ? await this.inHipOrder(host) : host, problems: [] };
    for (const assignment of assignments) {
      const { gpus, problems } = reading;
      const next = select(gpus, assignment, (number) => gpus[number]);
      reading = { gpus: next.gpus, problems: [...problems, ...next.problems] };
    }
    return reading;
  }

  async holders(gpus: readonly Gpu[]): Promise<Holder[]> {
    const own = (await this.ask(processes, "process")).filter(({ gpu }) => gpus.some(({ index }) => index === gpu));
    return own.flatMap(({ gpu, process_list }) =>
      process_list.flatMap(({ process_info: info }) => {
        const bytes = info?.memory_usage?.vram_mem?.value;
        // A process is listed under every GPU that it can see, with no memory on those that it does not use.
        if (!info || bytes === 0) return [];
        return [{ gpu, pid: info.pid, name: info.name, usedMib: bytes && Math.round(bytes / 2 ** 20) }];
      }),
    );
  }

  /** amd-smi numbers GPUs by bus address, and HIP does not. Releases without `list -e` do not tell HIP's order. */
  private async inHipOrder(gpus: readonly Gpu[]): Promise<Gpu[]> {
    const identities = await this.ask(identity, "list", "-e").catch((error: unknown) => {
      if (error instanceof ProbeError && error.reason === "failed") return [];
      throw error;
    });
    const of = ({ index }: Gpu) => identities.find(({ gpu }) => gpu === index);
    return gpus
      .map((gpu) => ({ ...gpu, uuid: of(gpu)?.hip_uuid }))
      .sort((a, b) => (of(a)?.hip_id ?? a.index) - (of(b)?.hip_id ?? b.index));
  }

  private async ask<Row>(row: z.ZodMiniType<Row>, ...args: string[]): Promise<Row[]> {
    const reply = await this.smi.run(...args, "--json");
    try {
      // A warning about the user's groups may come first. Newer releases wrap the array.
      const json = JSON.parse(reply.stdout.slice(reply.stdout.search(/^[[{]/m)));
      if (reply.ok) return z.array(row).parse(json.gpu_data ?? json);
    } catch {
      // The complaint below quotes the output.
    }
    throw new ProbeError(reply.complaint, "failed");
  }
}

function toGpu({ gpu, usage, mem_usage, ecc }: z.infer<typeof metrics>): Gpu {
  const [utilization, usedMib] = [usage?.gfx_activity?.value, mem_usage?.used_vram?.value];
  const fault = utilization === undefined && usedMib === undefined ? "reports neither activity nor memory" : undefined;
  return { index: gpu, utilization, usedMib, uncorrectedErrors: ecc?.total_uncorrectable_count, fault };
}
