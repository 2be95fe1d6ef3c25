import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { stringify } from "yaml";
import { repositoryRoot } from "../test/support/files";
import { repositoryAt } from "../test/support/git";
import { inTurns, lanewright, peakMegabytes, printTable, timeProcess } from "./measure";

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
const { git, commit } = repositoryAt(cwd);
git("init", "--initial-branch=main");

printTable(
  [10, 100, 1000].map((jobs) => {
    commit({ [file]: workflow(jobs) });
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

rmSync(cwd, { recursive: true });

const corpus = resolve(process.env.LANEWRIGHT_CORPUS ?? join(repositoryRoot, "../shared/corpus"), "github");
if (existsSync(corpus)) compareWithLinters();
else console.log("To compare check with the linters, set LANEWRIGHT_CORPUS to a folder of github/REPOSITORY/*.yml.\n");

/** On the repository with the median number of workflows, and on all of them. */
function compareWithLinters(): void {
  if (!existsSync(tool("actionlint")))
    throw new Error('actionlint and zizmor are missing. Run "bash scripts/install-engines.sh".');
  const repositories = readdirSync(corpus)
    .sort()
    .map((name) => ({ name, files: workflowsIn(join(corpus, name)) }))
    .sort((one, other) => one.files.length - other.files.length);
  const middle = repositories[Math.floor(repositories.length / 2)];
  if (!middle) throw new Error(`${corpus} holds no repository.`);
  printTable([timeChecks(middle.name, middle.files, 11), timeChecks("the corpus", workflowsIn(corpus), 5)]);
}

function workflowsIn(folder: string): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names.filter((name) => /\.ya?ml$/.test(name)).map((name) => join(folder, name));
}

function timeChecks(name: string, files: readonly string[], rounds: number): Record<string, string | number> {
  const check = lanewright("check", "--format", "json");
  const timer = (command: readonly string[]) => () =>
    timeProcess([...command, ...files], { cwd: corpus, runs: 1, ...anyVerdict });
  const [ours, actionlint, zizmor] = inTurns(rounds, [
    timer(check),
    timer([tool("actionlint"), `-shellcheck=${tool("shellcheck")}`, "-pyflakes=", "-oneline"]),
    timer([tool("zizmor"), "--offline", "--format", "json"]),
  ]);
  return {
    Workflows: `${files.length}, ${name}`,
    "check, s": ours,
    "actionlint with shellcheck, s": actionlint,
    "zizmor, s": zizmor,
    "The two over check": (actionlint + zizmor) / ours,
    "Peak MB of check": Math.round(peakMegabytes([...check, ...files], { cwd: corpus })),
  };
}
