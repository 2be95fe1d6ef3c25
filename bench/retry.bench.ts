import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { interfacesOf } from "./interfaces";
import { printTable, timeProcess } from "./measure";

const folder = mkdtempSync(join(tmpdir(), "lanewright-bench-"));

function retried(start: readonly string[], patterns: readonly string[]): string[] {
  const file = join(folder, `${patterns.length}.json`);
  const spec = { version: 1, attempts: 2, delayMs: 0, exitCodes: [75] };
  writeFileSync(file, JSON.stringify({ ...spec, patterns: patterns.map((source) => ({ source, flags: "" })) }));
  return [...start, "--spec", file, "--"];
}

// What people write by hand: a loop, which keeps the output to search it.
const SHELL_LOOP = `for _ in 1 2; do "$@" 2>&1 | tee ${join(folder, "log")} && exit; grep -qE 'Connection reset|NCCL.*timed out' ${join(folder, "log")} || break; done; exit 1`;

function measure(lines: number): Record<string, string | number>[] {
  const script = ["bash", "-c", `yes 'step 1200/5000 | loss 2.3171 | lr 3.0e-4 | 41230 tokens/s' | head -n ${lines}`];
  const time = (wrapper: readonly string[]): number => timeProcess([...wrapper, ...script], { stdio: "ignore" });
  const peers = { "No retry": time([]), "A shell loop": time(["bash", "-o", "pipefail", "-c", SHELL_LOOP, "loop"]) };
  return Object.entries(interfacesOf("retry")).map(([name, start]) => ({
    "Lines printed": lines,
    Through: name,
    ...peers,
    "`exitCodes`": time(retried(start, [])),
    "Two `patterns`": time(retried(start, ["Connection reset", "NCCL.*timed out"])),
  }));
}

try {
  printTable([1, 100_000, 1_000_000].flatMap(measure));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
