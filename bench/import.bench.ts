import { cpSync, mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DEFAULT_CORPUS, filesIn, makeProject } from "../test/corpus/repositories";
import { writeFiles } from "../test/support/files";
import { isQuick, lanewright, peakMegabytes, printTable, timeProcess, upTo } from "./measure";

const folder = mkdtempSync(join(tmpdir(), "lanewright-"));
const [original, root] = [join(folder, "original"), join(folder, "project")];
const command = lanewright("import");

/** The whole command in a repository that has no config yet. `fill` puts its files into a folder. */
function measure(input, fill, status, { target = "", runs = 3 } = {}) {
  if (process.stderr.isTTY) process.stderr.write(`Importing ${input}\n`);
  rmSync(original, { recursive: true, force: true });
  mkdirSync(original);
  fill(original);
  const before = () => (rmSync(root, { recursive: true, force: true }), cpSync(original, root, { recursive: true }));
  const seconds = timeProcess(command, { cwd: root, before, runs: isQuick ? 1 : runs, exitCodes: [status] });
  if (isQuick) return { Input: input, Seconds: seconds, Target: target, Exit: status };
  before();
  const peak = Math.round(peakMegabytes(command, { cwd: root }));
  return { Input: input, Seconds: seconds, Target: target, "Peak MB": peak, Exit: status };
}

const oneFile = (text) => (to) => writeFiles(to, { ".github/workflows/ci.yml": text });
const count = (length, each) => upTo(length, each).join("");
const workflow = (jobs) =>
  `on: push\njobs:\n${count(jobs, (job) => `  job${job}:\n    runs-on: ubuntu-24.04\n    steps:\n${count(10, (step) => `      - name: Step ${step}\n        if: github.ref != 'x'\n        run: make \${{ github.sha }} ${job}\n`)}`)}`;

const rows = (isQuick ? [10, 100] : [10, 100, 1000]).map((jobs) =>
  measure(`One workflow of ${jobs} jobs with 10 steps each`, oneFile(workflow(jobs)), 0, { runs: jobs < 1000 ? 3 : 1 }),
);

const corpus = filesIn(DEFAULT_CORPUS);
if (corpus.length === 0)
  console.log(`There is no corpus in ${DEFAULT_CORPUS}, so its rows are left out. LANEWRIGHT_CORPUS names another.\n`);
else {
  const workflows = corpus
    .filter(({ target }) => target === "github")
    .sort((a, b) => statSync(b.location).size - statSync(a.location).size);
  rows.push(
    measure(
      "30 corpus workflows around the median size",
      (to) => makeProject(to, workflows.slice(workflows.length / 2 - 15).slice(0, 30)),
      0,
      { target: "3" },
    ),
    measure("The 30 largest corpus workflows", (to) => makeProject(to, workflows.slice(0, 30)), 0, { target: "3" }),
  );
  if (!isQuick)
    rows.push(measure(`The whole corpus, ${corpus.length} files`, (to) => makeProject(to, corpus), 1, { runs: 1 }));
}
rows.push(
  measure(
    "Refusing an alias bomb",
    oneFile(`a0: &a0 [x]\n${count(40, (n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]\n`)}`),
    1,
  ),
  measure("Refusing a 100 MB file", oneFile("a: b\n".repeat(20 * 1024 * 1024)), 1),
  measure("Refusing nesting 10,000 deep", oneFile(`on: push\njobs: ${"{a: ".repeat(10_000)}${"}".repeat(10_000)}`), 1),
  measure("Refusing 2 MB of one-letter items", oneFile(`on: [${"a,".repeat(1_000_000)}]`), 1),
);
rmSync(folder, { recursive: true });
printTable(rows);
