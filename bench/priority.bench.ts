import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { jsonLines, read, repositoryRoot } from "../test/support/files";
import { interfacesOf } from "./interfaces";
import { inTurns, peakMegabytes, printTable, timeProcess } from "./measure";

// The original is not part of this repository: it is utils/ci_priority.py of SemiAnalysisAI/InferenceX.
const original = process.env.CI_PRIORITY_PY ?? resolve(repositoryRoot, "../shared/reference/ci_priority.py");
const python = process.env.PYTHON ?? "/usr/bin/python3";
const fixtures = join(repositoryRoot, "test/runtime/priority/fixtures");

const cases = jsonLines(read(fixtures, "cases.jsonl"));
const [single, multi, agentic] = ["single-node", "multi-node", "agentic"].map(
  (shape) => JSON.parse(cases.find(({ name }) => name === `shape/${shape}`).stdin)[0],
);
const MODELS = ["dsr1", "dsv4", "kimik3", "glm5", "qwen3.5", "llama70b", "gptoss"];
const FRAMEWORKS = ["sglang", "vllm", "trt", "dynamo-trt", "sglang-disagg"];

const jobAt = (index: number): object => ({
  ...[single, multi, single, agentic][index % 4],
  "model-prefix": MODELS[index % MODELS.length],
  framework: FRAMEWORKS[index % FRAMEWORKS.length],
  precision: ["fp4", "fp8", "int4"][index % 3],
  "exp-name": `sweep_${index}`,
});

const folder = mkdtempSync(join(tmpdir(), "lanewright-bench-"));
const input = join(folder, "matrix.json");
const flags = ["--policy", join(fixtures, "policy.yaml"), "--input", input, "--event-name", "push"];
const starts = { ...(existsSync(original) && { original: [python, original] }), ...interfacesOf("priority") };
const programs = Object.entries(starts).map(([name, start]) => [name, [...start, ...flags]] as const);
if (!existsSync(original)) console.log("Set CI_PRIORITY_PY to the original script to compare with it.\n");

const rows = Object.entries({ 4000: 15, 100_000: 3 }).flatMap(([jobs, rounds]) => {
  writeFileSync(input, JSON.stringify(Array.from({ length: Number(jobs) }, (_, index) => jobAt(index))));
  const times = inTurns(
    rounds,
    programs.map(
      ([, command]) =>
        () =>
          timeProcess(command, { runs: 1 }),
    ),
  );
  const results = programs.map(([name, command], index) => ({
    name,
    seconds: times[index]!,
    megabytes: peakMegabytes(command),
  }));
  const baseline = results.find(({ name }) => name === "original");
  return results.map(({ name, seconds, megabytes }) => ({
    Jobs: jobs,
    Program: name,
    Seconds: seconds.toFixed(3),
    "Times as fast": baseline ? (baseline.seconds / seconds).toFixed(2) : "",
    "Peak MiB": megabytes.toFixed(0),
  }));
});
printTable(rows);
rmSync(folder, { recursive: true });
