import { type Assignment, assignmentIn, inContainer, select } from "./assignment";
import type { Environment, Gpu, Holder, Probe, Reading } from "./gpu";
import type { Tool } from "./tool";

const CSV = "--format=csv,noheader,nounits";
const QUERY = "--query-gpu=index,uuid,utilization.gpu,memory.used,ecc.errors.uncorrected.volatile.total";
const REMAPPED = "--query-remapped-rows=gpu_uuid,remapped_rows.pending,remapped_rows.failure";

export class NvidiaProbe implements Probe {
  constructor(
    private readonly smi: Tool,
    private readonly env: Environment,
  ) {}

  async read(): Promise<Reading> {
    const host = await this.query();
    const assignment = this.assignment(host.gpus.length);
    const reading = assignment ? await this.assigned(host, assignment) : host;
    const problems = [...reading.problems, ...(await this.disagreement(host, reading))];
    return { gpus: await this.withRemappedRows(reading.gpus), problems };
  }

  async holders(gpus: readonly Gpu[]): Promise<Holder[]> {
    const whole = gpus.filter(({ slice }) => !slice);
    if (whole.length === 0) return [];
    const reply = await this.smi.run("--query-compute-apps=gpu_uuid,pid,used_memory,process_name", CSV, only(whole));
    return rows(reply.stdout).flatMap(([uuid, pid, used, ...name]) => {
      const gpu = whole.find((candidate) => candidate.uuid === uuid);
      return gpu ? [{ gpu: gpu.index, pid: Number(pid), name: name.join(", "), usedMib: figure(used) }] : [];
    });
  }

  private assignment(visible: number): Assignment | undefined {
    const cuda = assignmentIn(this.env, "CUDA_VISIBLE_DEVICES");
    const runtime = assignmentIn(this.env, "NVIDIA_VISIBLE_DEVICES");
    if (cuda || !runtime) return cuda;
    // A container's runtime has already applied the second, renumbered the GPUs, and may have set it to "void".
    const applied = visible === runtime.ids.length || /^void$/.test(this.env[runtime.variable]!);
    return applied && visible > 0 && inContainer(this.env) ? undefined : runtime;
  }

  /** On a bare host, plain steps follow CUDA's variable and containers the runtime's, so both must be proved at once. */
  private async disagreement(host: Reading, proved: Reading): Promise<string[]> {
    const runtime = assignmentIn(this.env, "NVIDIA_VISIBLE_DEVICES");
    if (!runtime || !assignmentIn(this.env, "CUDA_VISIBLE_DEVICES") || inContainer(this.env)) return [];
    const { gpus } = await this.assigned(host, runtime);
    const other = gpus.find(({ uuid }) => !proved.gpus.some((gpu) => gpu.uuid === uuid));
    if (!other) return [];
    return [
      `NVIDIA_VISIBLE_DEVICES gives containers GPU ${other.index}, which CUDA_VISIBLE_DEVICES leaves out. Make them name the same GPUs.`,
    ];
  }

  private async assigned(host: Reading, assignment: Assignment): Promise<Reading> {
    const slices = assignment.ids.some((id) => id.startsWith("MIG-")) ? await this.slices(host.gpus) : [];
    const pick = ({ gpus }: Reading): Reading =>
      select([...gpus, ...slices], assignment, (number) => gpus.find(({ index }) => index === number));
    const reading = pick(host);
    if (reading.problems.length === 0 || host.problems.length === 0 || assignment.ids.length === 0) return reading;
    // Another runner's lost GPU can fail the query of the whole host.
    const own = await this.query(`--id=${assignment.ids.join(",")}`);
    const { gpus, problems } = pick(own);
    return { gpus, problems: [...problems, ...own.problems] };
  }

  private async query(...args: string[]): Promise<Reading> {
    const reply = await this.smi.run(QUERY, CSV, ...args);
    const gpus = rows(reply.stdout).flatMap((fields): Gpu[] => {
      const [index = "", uuid, utilization, used, errors] = fields;
      if (fields.length !== 5 || !/^\d+$/.test(index)) return [];
      const alarm = fields.find((field) => /requires reset|is lost|unknown error|ERR!/i.test(field));
      const figures = { utilization: figure(utilization), usedMib: figure(used), uncorrectedErrors: figure(errors) };
      return [{ index: Number(index), uuid, ...figures, fault: alarm && `reports ${alarm}` }];
    });
    const lost = reply.stdout.split("\n").filter((line) => line.includes("Unable to determine the device handle"));
    if (lost.length > 0) return { gpus, problems: lost.map((line) => line.trim()) };
    return { gpus, problems: reply.ok && gpus.length > 0 ? [] : [reply.complaint] };
  }

  /** `nvidia-smi -L` lists each MIG slice under its card. */
  private async slices(cards: readonly Gpu[]): Promise<Gpu[]> {
    let card: Gpu | undefined;
    return [...(await this.smi.run("-L")).stdout.matchAll(/\(UUID: ([^)]+)\)/g)].flatMap(([, uuid]) => {
      if (uuid!.startsWith("MIG-")) return card ? [{ ...card, uuid, slice: true, usedMib: undefined }] : [];
      card = cards.find((candidate) => candidate.uuid === uuid);
      return [];
    });
  }

  /** Cards before Ampere answer [N/A], and old drivers refuse the query: neither is a fault. */
  private async withRemappedRows(gpus: readonly Gpu[]): Promise<readonly Gpu[]> {
    if (gpus.length === 0) return gpus;
    const remapped = rows((await this.smi.run(REMAPPED, CSV, only(gpus))).stdout);
    return gpus.map((gpu) => {
      const [, pending = "", failure = ""] = remapped.find(([uuid]) => uuid === gpu.uuid) ?? [];
      if (/^(1|yes)$/i.test(failure)) return { ...gpu, fault: "failed to remap a memory row and needs service" };
      if (/^(1|yes)$/i.test(pending)) return { ...gpu, fault: "has a memory row remap pending and needs a reset" };
      return gpu;
    });
  }
}

function only(gpus: readonly Gpu[]): string {
  return `--id=${[...new Set(gpus.map(({ index }) => index))].join(",")}`;
}

function rows(text: string): string[][] {
  return text.split("\n").map((line) => line.trim().split(/,\s*/));
}

function figure(field = ""): number | undefined {
  return /^\d+(\.\d+)?$/.test(field) ? Number(field) : undefined;
}
