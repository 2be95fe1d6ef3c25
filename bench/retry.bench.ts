import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { printTable, repositoryRoot, timeProcess } from "./measure";

const folder = mkdtempSync(join(tmpdir(), "lanewright-bench-"));

function retried(patterns: readonly string[]): string[] {
  const file = join(folder, `${patterns.length}.json`);
  const spec = { version: 1, attempts: 2, delayMs: 0, exitCodes: [75] };
  writeFileSync(file, JSON.stringify({ ...spec, patterns: patterns.map((source) => ({ source, flags: "" })) }));
  return [process.execPath, join(repositoryRoot, "dist/runtime/retry/index.mjs"), "--spec", file, "--"];
}

function measure(lines: number): Record<string, number> {
  const script = ["bash", "-c", `yes 'step 1200/5000 | loss 2.3171 | lr 3.0e-4 | 41230 tokens/s' | head -n ${lines}`];
  const time = (wrapper: readonly string[]): number => timeProcess([...wrapper, ...script], { stdio: "ignore" });
  return {
    "Lines printed": lines,
    "No retry": time([]),
    "`exitCodes`": time(retried([])),
    "Two `patterns`": time(retried(["Connection reset", "NCCL.*timed out"])),
  };
}

try {
  printTable([1, 100_000, 1_000_000].map(measure));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
