import { legMatrix, releaseGate, runner, sh, vars } from "lanewright";

const legs = legMatrix(
  { mode: ["bare", "docker"], engine: ["vllm", "sglang"], hours: [3, 12] },
  ({ mode, engine, hours }) => ({
    id: `${mode}-${engine}-${hours}h`,
    setup: {
      command: sh`pip install "$STAGE_DIR"/*.whl && bash "$STAGE_DIR/e2e/install.sh" ${engine}`,
      timeout: "45m",
    },
    command: sh`tuner optimize --engine ${engine} --hours ${hours} --model ${vars("E2E_MODEL")} --out "$LEG_DIR"`,
    duration: `${hours}h`,
    stall: "30m",
    cpus: 32,
    memory: mode === "docker" && hours === 3 ? "256Gi" : "512Gi",
    ...(mode === "docker" ? { host: "docker-host", sharedMemory: "64Gi" } : { disk: "512Gi" }),
    secrets: { MODEL_API_KEY: { secret: "model-api", key: "key" } },
    result: {
      file: "*/*/state.json",
      health: { crash_count: { max: 0 } },
      outcome: { field: "stop_reason", pass: ["target_reached", "converged", "time_exhausted"] },
      metrics: { gain_percent: {} },
    },
  }),
);

export default releaseGate({
  prefix: "E2E",
  runsOn: runner.selfHosted("release-gate"),
  scheduler: { kind: "primus-safe", priority: 2 },
  storage: vars("E2E_STORAGE"),
  image: "registry.example.com/tuner/rocm:7.2",
  scopes: {
    version: "pyproject.toml",
    gate: { paths: ["e2e/**"], legs: ["bare-vllm-3h", "bare-sglang-3h", "docker-vllm-3h", "docker-sglang-3h"] },
  },
  build: {
    command: sh`uv version --frozen "$CI_VERSION" && uv build --wheel --out-dir "$STAGE_DIR" && cp -R e2e "$STAGE_DIR"`,
    produces: ["*.whl", "e2e/install.sh"],
  },
  hosts: {
    "docker-host": {
      containers: true,
      gpus: 8,
      disk: "1792Gi",
      setup: sh`apt-get update && apt-get install -y docker.io`,
    },
  },
  legs,
});
