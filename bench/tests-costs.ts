import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startJournal, writePlan } from "../src/runtime/tests/journal";
import { makePlan } from "../src/runtime/tests/plan";
import type { Result } from "../src/runtime/tests/records";
import { cpuSeconds, fairEnv, inTurns, isQuick, lanewright, peakMegabytes, printTable, timeProcess } from "./measure";
import { python } from "./tests-balance";

const ROUNDS = isQuick ? 1 : 3;
type Row = { Measure: string; Figure: string; Target: string };

/** What the command itself costs, with real processes. */
export function measureCosts(folder: string): void {
  printTable([
    sideBySide(join(folder, "gpus")),
    ...overPytest(join(folder, "pytest")),
    gathering(join(folder, "gather"), 100_000, "under 3 s and 300 MB"),
  ]);
}

function timeShard(cwd: string, args: readonly string[], variables = {}): number {
  const before = (): void => rmSync(join(cwd, "results"), { recursive: true, force: true });
  const env = { ...fairEnv, ...variables };
  return timeProcess(lanewright("tests", "--results", "results", ...args), { cwd, env, before, runs: 1 });
}

function sideBySide(cwd: string): Row {
  mkdirSync(cwd);
  for (let at = 0; at < 8; at++) writeFileSync(join(cwd, `${at}.sh`), "sleep 4\n");
  const args = ["--gpus-per-test", "1", "--each", "*.sh", "--", "sh", "{}"];
  const [one = 0, eight = 0] = ["0", "0,1,2,3,4,5,6,7"].map((gpus) =>
    timeShard(cwd, args, { CUDA_VISIBLE_DEVICES: gpus }),
  );
  const figure = `${(one / eight).toFixed(1)} times (${one.toFixed(1)} s to ${eight.toFixed(1)} s)`;
  return { Measure: "8 tests of 4 s, on 8 stand-in GPUs against 1", Figure: figure, Target: "at least 7 times" };
}

function overPytest(cwd: string): Row[] {
  mkdirSync(cwd);
  const source = Array.from({ length: 100 }, (_, at) => `def test_${at}(): pass\n`).join("");
  for (let at = 0; at < 100; at++) writeFileSync(join(cwd, `test_${at}.py`), source);
  const pytest = [python, "-m", "pytest", "-q"];
  const collect = (): number => cpuSeconds([...pytest, "--collect-only"], { cwd });
  // The first run compiles the files.
  collect();
  const [plain, collection, ours] = inTurns(ROUNDS, [
    () => cpuSeconds(pytest, { cwd }),
    collect,
    () =>
      cpuSeconds(lanewright("tests", "--results", mkdtempSync(`${cwd}-results-`), "--pytest", "--", ...pytest), {
        cwd,
      }),
  ]);
  const parts = `${ours.toFixed(2)} s, less ${plain.toFixed(2)} s plain and ${collection.toFixed(2)} s to collect`;
  const figure = `${(ours - plain - collection).toFixed(2)} s (${parts})`;
  return [
    { Measure: "CPU time added to 10,000 pytest tests, beyond one collection", Figure: figure, Target: "at most 1 s" },
  ];
}

/** Eight shards' results, as the shards write them. One test in a hundred has failed, with a traceback. */
function gathering(folder: string, count: number, target: string): Row {
  mkdirSync(folder);
  const tests = Array.from({ length: count }, (_, at) => {
    const group = `tests/kernels/attention/test_flash_${at % 1000}.py`;
    return { id: `${group}::TestForward::test_matches[float16-causal-${at}]`, group };
  });
  const plan = makePlan(tests, new Map(), 8);
  const shared = {
    version: 1,
    shards: 8,
    attempt: 1,
    startedAt: 0,
    suite: "pytest",
    subject: "",
    sharesQueue: false,
  } as const;
  const failure = {
    cause: "failed",
    message: "assert 1 == 2",
    details: "a line of a traceback\n".repeat(100),
  } as const;
  for (let shard = 1; shard <= 8; shard++) {
    const header = {
      ...shared,
      id: `${shard}`,
      shard,
      resumes: [],
      quarantine: [],
      plan: writePlan(folder, plan, "bench"),
    };
    const ids = plan.units.flatMap((unit) => (unit.shard === shard ? unit.tests : []));
    const results = ids.map((id, at): Result => {
      const result = { type: "result", id, seconds: 0.0123 } as const;
      return at % 100 === 0 ? { ...result, outcome: "failed", failure } : { ...result, outcome: "passed" };
    });
    startJournal([folder], header)([...results, { type: "end", seconds: 1 }]);
  }
  const command = lanewright("tests", "--gather", folder, "--format", "json");
  const figure = `${timeProcess(command, { exitCodes: [1] }).toFixed(2)} s, ${Math.round(peakMegabytes(command))} MB`;
  return { Measure: `Gathering ${count.toLocaleString("en")} results`, Figure: figure, Target: target };
}
