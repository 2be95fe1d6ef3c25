// nvidia-smi or amd-smi, by the name that gpu-stand-ins.ts gives its copy. Like them, it refuses unknown flags and fields.
const { appendFileSync, readFileSync } = require("node:fs");

const args = process.argv.slice(2);
const host = JSON.parse(readFileSync(`${__dirname}/host.json`, "utf8"));
const defaults = { usedMib: 4, utilization: 0, ecc: 0, processes: [], slices: [] };
const gpus = host.gpus.map((gpu, index) => ({ ...defaults, index, uuid: `GPU-${`${index}`.repeat(8)}-5e1f`, ...gpu }));
appendFileSync(`${__dirname}/calls.log`, `${args.join(" ")}\n`);

if (host.hang) {
  process.on("SIGTERM", () => {});
  setTimeout(() => {}, 120_000);
} else {
  const [status, ...lines] = __filename.endsWith("nvidia-smi") ? nvidia() : amd();
  for (const line of lines) console.log(line);
  process.exitCode = status;
}

function nvidia() {
  if (host.noDriver) return [9, "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."];
  const flags = Object.fromEntries(args.map((arg) => arg.split("=")));
  const query = Object.keys(flags).find((flag) => /^--query-(gpu|compute-apps|remapped-rows)$/.test(flag));
  const unknown = Object.keys(flags).find((flag) => ![query, "--format", "--id", "-L"].includes(flag));
  if (unknown || (query && flags["--format"] !== "csv,noheader,nounits"))
    return [2, "Invalid combination of input arguments."];
  const named = flags["--id"]?.split(",").map((id) => gpus.find(({ index, uuid }) => id === `${index}` || id === uuid));
  const chosen = named ?? gpus;
  if (chosen.length === 0 || chosen.includes(undefined)) return [6, "No devices were found"];
  const lost = chosen.find((gpu) => gpu.lost);
  if (lost)
    return [
      15,
      `Unable to determine the device handle for GPU 0000:0${lost.index}:00.0: GPU is lost.  Reboot the system to recover this GPU`,
    ];
  if (!query) {
    const slice = (uuid, at) => `  MIG 1g.10gb     Device  ${at}: (UUID: ${uuid})`;
    return [
      0,
      ...chosen.flatMap((gpu) => [`GPU ${gpu.index}: NVIDIA H100 (UUID: ${gpu.uuid})`, ...gpu.slices.map(slice)]),
    ];
  }
  const records = chosen.flatMap((gpu) => nvidiaRecords(gpu)[query]);
  const fields = flags[query].split(",");
  const invalid = fields.find((field) => records.some((record) => !(field in record)));
  if (invalid) return [2, `Field "${invalid}" is not a valid field to query.`];
  return [0, ...records.map((record) => fields.map((field) => record[field] ?? "[N/A]").join(", "))];
}

function nvidiaRecords({ index, uuid, ...gpu }) {
  return {
    "--query-gpu": [
      {
        index,
        uuid,
        "utilization.gpu": gpu.requiresReset ? "[GPU requires reset]" : gpu.utilization,
        "memory.used": gpu.usedMib,
        "ecc.errors.uncorrected.volatile.total": gpu.ecc,
      },
    ],
    "--query-remapped-rows": [
      { gpu_uuid: uuid, "remapped_rows.pending": gpu.remapPending ? 1 : 0, "remapped_rows.failure": 0 },
    ],
    "--query-compute-apps": gpu.processes.map(({ pid, name, usedMib }) => ({
      gpu_uuid: uuid,
      pid,
      process_name: name,
      used_memory: usedMib,
    })),
  };
}

function amd() {
  if (host.noDriver) return [255, "ERROR:root:Driver not initialized (amdgpu not found in modules)"];
  const [command, ...flags] = args;
  const known = { metric: ["--usage", "--mem-usage", "--ecc"], process: [], list: host.oldAmdSmi ? [] : ["-e"] }[
    command
  ];
  if (!known || !flags.includes("--json") || flags.some((flag) => flag !== "--json" && !known.includes(flag))) {
    return [2, JSON.stringify({ error: "Parameter is invalid. Run '--help' for more info.", code: -2 })];
  }
  // The driver drops a lost GPU, and the rest are numbered again.
  const rows = gpus.filter((gpu) => !gpu.lost).map((gpu, at) => ({ gpu: at, ...amdRecords(gpu, at)[command] }));
  return [0, JSON.stringify(command === "metric" && !host.oldAmdSmi ? { gpu_data: rows } : rows, null, 4)];
}

function amdRecords(gpu, at) {
  const quantity = (value, unit) => (value === null ? "N/A" : { value, unit });
  const running = gpu.processes.map(({ pid, name, usedMib }) => ({
    name,
    pid,
    memory_usage: { vram_mem: quantity(usedMib * 2 ** 20, "B") },
  }));
  return {
    metric: {
      usage: gpu.utilization === null ? "N/A" : { gfx_activity: quantity(gpu.utilization, "%") },
      mem_usage: { total_vram: quantity(196_592, "MB"), used_vram: quantity(gpu.usedMib, "MB") },
      ecc: { total_uncorrectable_count: gpu.ecc ?? "N/A" },
    },
    process: {
      process_list: (running.length > 0 ? running : ["No running processes detected"]).map((info) => ({
        process_info: info,
      })),
    },
    list: { bdf: `0000:0${gpu.index}:00.0`, hip_id: gpu.hipId ?? at, hip_uuid: gpu.uuid },
  };
}
