import { benchmarkSweep, priorityPolicy, runner, sh } from "lanewright";

export default benchmarkSweep({
  matrix: sh`bash benchmarks/matrix.sh`,
  fields: { model: String, framework: String, precision: String, runner: String, concurrency: Number },
  policy: priorityPolicy({
    base: 2,
    events: { push: 3, schedule: -1.5 },
    rules: [
      { field: "precision", values: { fp4: 0.6, fp8: 0.2 } },
      { field: "framework", prefixes: { vllm: 0.45, sglang: 0.4 } },
      { field: "concurrency", atLeast: 256, add: -0.5 },
      { label: "release-blocker", add: 2 },
    ],
  }),
  runsOn: ({ matrix }) => runner.gpu(matrix.runner, { vendor: "nvidia", gpus: 1 }),
  steps: ({ matrix }) => [
    sh`bash benchmarks/run.sh ${matrix.model} ${matrix.framework} ${matrix.precision} ${matrix.concurrency} > "$RESULTS_DIR/result.json"`.named(
      "Run the benchmark",
    ),
  ],
  report: sh`bash benchmarks/report.sh "$RESULTS_DIR/index.json" >> "$GITHUB_STEP_SUMMARY"`,
  label: "benchmark",
  paths: ["benchmarks/**"],
  cron: "17 3 * * *",
});
