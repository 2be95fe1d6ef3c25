import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { stringify } from "yaml";
import { cliPath, inTurns, peakMegabytes, printTable, repositoryRoot, timeProcess } from "./measure";

const lanewright = (...args: string[]): string[] => [process.execPath, cliPath, ...args];
const tool = (name: string): string => join(repositoryRoot, ".tools/bin", name);
const anyVerdict = { exitCodes: [0, 1, 11, 12, 13, 14] };

/** A chain of jobs of ten steps, each with a condition, and every third on GPUs with a matrix. */
function workflow(jobs: number, minutes = 30): string {
  const job = (place: number): object => ({
    needs: place > 0 ? `job${place - 1}` : undefined,
    if: `contains(github.event.pull_request.labels.*.name, 'run-${place % 3}') || github.event_name == 'push'`,
    "runs-on": place % 3 ? "ubuntu-24.04" : ["self-hosted", "${{ matrix.gpu }}"],
    strategy: place % 3 ? undefined : { matrix: { gpu: ["a100", "h100"], torch: ["2.12", "2.13"] } },
    "timeout-minutes": minutes,
    steps: Array.from({ length: 10 }, (_, step) => ({
      if: step % 5 ? undefined : "!cancelled()",
      run: `make t${step}`,
    })),
  });
  return stringify({
    on: { push: { branches: ["main"] }, pull_request: { types: ["synchronize", "labeled"] } },
    concurrency: { group: "${{ github.workflow }}-${{ github.ref }}", "cancel-in-progress": true },
    jobs: Object.fromEntries(Array.from({ length: jobs }, (_, place) => [`job${place}`, job(place)])),
  });
}

const cwd = mkdtempSync(join(tmpdir(), "lanewright-"));
const file = ".github/workflows/ci.yml";
const git = (...args: string[]) =>
  spawnSync("git", ["-c", "user.name=Bench", "-c", "user.email=bench@example.test", ...args], { cwd });
mkdirSync(join(cwd, ".github/workflows"), { recursive: true });
git("init", "--initial-branch=main");

printTable(
  [10, 100, 1000].map((jobs) => {
    writeFileSync(join(cwd, file), workflow(jobs));
    git("add", "--all");
    git("commit", "--message=Base");
    writeFileSync(join(cwd, file), workflow(jobs, 45));
    const time = (...args: string[]): number =>
      timeProcess(lanewright(...args), { cwd, runs: jobs > 100 ? 1 : 5, ...anyVerdict });
    return {
      "Jobs in one file": jobs,
      "plan, s": time("plan", file, "--event", "pull_request", "--label", "run-0"),
      "check, s": time("check", file),
      "diff, s": time("diff"),
      "graph, s": time("graph", file),
    };
  }),
);

// LANEWRIGHT_CORPUS names a folder whose github/ holds real workflows. Without one, made-up files stand in.
const corpus = resolve(process.env.LANEWRIGHT_CORPUS ?? join(repositoryRoot, "../shared/corpus"), "github");
const folder = existsSync(corpus) ? corpus : join(cwd, "many");
if (folder !== corpus) {
  mkdirSync(folder);
  for (let count = 0; count < 300; count++) writeFileSync(join(folder, `${count}.yml`), workflow(1 + (count % 10)));
}
const yamlIn = (place: string): string[] =>
  readdirSync(place, { recursive: true, encoding: "utf8" }).filter((name) => /\.ya?ml$/.test(name));
const files = yamlIn(folder);
if (!existsSync(tool("actionlint")))
  throw new Error('actionlint and zizmor are missing. Run "bash scripts/install-engines.sh".');
const tenfold = join(cwd, "tenfold");
for (let copy = 0; copy < 10; copy++)
  for (const name of files) {
    // Each copy has names of its own in its expressions, so that none is spared work by an earlier one.
    const text = readFileSync(join(folder, name), "utf8").replace(
      /\b(inputs|vars|secrets|env|outputs|matrix)\.(?=\w)/g,
      `$&c${copy}_`,
    );
    mkdirSync(dirname(join(tenfold, String(copy), name)), { recursive: true });
    writeFileSync(join(tenfold, String(copy), name), text);
  }
const actionlintWith = (shellcheck: string): string[] => [
  tool("actionlint"),
  `-shellcheck=${shellcheck}`,
  "-pyflakes=",
  "-oneline",
];
printTable(
  [folder, tenfold].map((place) => {
    const names = yamlIn(place);
    const timer = (command: readonly string[]) => () =>
      timeProcess([...command, ...names], { cwd: place, runs: 1, ...anyVerdict });
    const [ours, actionlint, zizmor] = inTurns(place === folder ? 11 : 3, [
      timer(lanewright("check", "--format", "json")),
      timer(actionlintWith("")),
      timer([tool("zizmor"), "--offline", "--format", "json"]),
    ]);
    return {
      Workflows: `${names.length} ${folder === corpus ? "public" : "made up"}`,
      "check, s": ours,
      "actionlint, s": actionlint,
      "zizmor, s": zizmor,
      "The two over check": (actionlint + zizmor) / ours,
      "actionlint with shellcheck, s": timer(actionlintWith(tool("shellcheck")))(),
      "Peak MB of check": Math.round(
        peakMegabytes([...lanewright("check", "--format", "json"), ...names], { cwd: place }),
      ),
    };
  }),
);
rmSync(cwd, { recursive: true });
