import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { writeFiles } from "../test/support/files";
import { lanewright, peakMegabytes, printTable, timeProcess, upTo } from "./measure";

const folder = mkdtempSync(join(tmpdir(), "lanewright-"));
const [imported, cwd] = [join(folder, "imported"), join(folder, "project")];

/** Three jobs of eight steps on a labelled runner, as most of verl's workflows have. */
function workflow(name: string): object {
  const job = (place: number): object => ({
    "runs-on": "L20x8",
    strategy: { matrix: { torch: ["2.12", "2.13"] } },
    steps: upTo(8, (step) => ({ name: `Test ${step}`, run: `pytest ${name}/${place}/${step} \${{ matrix.torch }}` })),
  });
  const jobs = Object.fromEntries(upTo(3, (place) => [`job${place}`, job(place)]));
  return { name, on: { push: { branches: ["main"] }, pull_request: { paths: [`${name}/**`] } }, jobs };
}

const workflows = (count: number): [string, object][] =>
  upTo(count, (place) => [`.github/workflows/area${place}.yml`, workflow(`area${place}`)]);

function buildkiteSteps(count: number): [string, object][] {
  const plugins = (): object[] => [{ "docker#v5.2.0": { image: "tests" } }];
  const step = (place: number): object => ({
    label: `Test ${place}`,
    command: `pytest tests/${place}`,
    agents: { queue: "L20x8" },
    plugins: plugins(),
  });
  return [[".buildkite/pipeline.yml", { steps: upTo(count, step) }]];
}

/** Imports the files and declares their runner, and then times the command on copies of that. */
function measure(input: string, files: readonly [string, object][], runs: number): Record<string, string | number> {
  rmSync(imported, { recursive: true, force: true });
  for (const [path, data] of files) writeFiles(imported, { [path]: stringify(data) });
  execFileSync("git", ["init", "--quiet"], { cwd: imported });
  const importing = timeProcess(lanewright("import"), { cwd: imported, runs: 1 });
  for (const name of readdirSync(join(imported, "ci"))) {
    const file = join(imported, "ci", name);
    writeFileSync(file, readFileSync(file, "utf8").replace('"L20x8")', '"L20x8", { vendor: "nvidia", gpus: 8 })'));
  }
  const before = (): void => {
    rmSync(cwd, { recursive: true, force: true });
    cpSync(imported, cwd, { recursive: true });
  };
  const seconds = timeProcess(lanewright("safeguard"), { cwd, before, runs });
  before();
  const peak = Math.round(peakMegabytes(lanewright("safeguard"), { cwd }));
  return { Input: input, "safeguard, s": seconds, "Peak MB": peak, "import, s": importing };
}

const rows = [
  ...[3, 30, 300].map((count) => measure(`${count} workflows of 3 jobs`, workflows(count), count > 30 ? 1 : 3)),
  ...[5, 40, 400].map((count) => measure(`${count} Buildkite steps`, buildkiteSteps(count), count > 40 ? 1 : 3)),
];
rmSync(folder, { recursive: true });
console.log("The target is that ten times the input takes at most ten times as long.\n");
printTable(rows);
