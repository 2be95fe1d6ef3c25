import { priorityPolicy, runner, sh } from "lanewright";

const cell = (model, precision, concurrency) => ({ model, framework: "vllm", precision, runner: "h200", concurrency });
export const CELLS = [cell("slow", "bf16", 512), cell("fast $(id)", "fp4", 8), cell("middle", "fp8", 8)];

/** The scripts that the example sweep calls. The model "broken" fails. */
export const exampleFiles = (cells = CELLS) => ({
  "benchmarks/cells.json": JSON.stringify(cells),
  "benchmarks/matrix.sh": "cat benchmarks/cells.json",
  "benchmarks/run.sh": 'test "$1" != broken && echo "ran $1" >&2 && echo "result of $1"',
  "benchmarks/report.sh": 'cat "$RESULTS_DIR"/*/result.json >&2',
});

export const smallSweep = {
  matrix: sh`cat benchmarks/cells.json`,
  fields: { model: String },
  policy: priorityPolicy({ base: -1, skipQueueLabel: "jump-queue" }),
  runsOn: runner.gpu("h200", { vendor: "nvidia", gpus: 1 }),
  steps: [sh`touch "$RESULTS_DIR/done"`],
};
