import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cliPath, repositoryRoot, writeFiles } from "../test/support/files";
import { fairEnv, isQuick, median, printTable, upTo } from "./measure";
import { ours } from "./synth-sources";

// How long `lanewright run` takes to start a lane's first step, in the synth benchmark's project.

const TARGET_SECONDS = 1;
const RUNS = 3;

const PROBE = `import { checkout, lane, pipeline, push, runner, sh } from "lanewright";
const steps = [checkout(), sh\`date +started=%s%3N\`];
const lanes = [lane("test", { runsOn: runner.gpu("h100", { vendor: "nvidia", gpus: 8 }), steps })];
export default pipeline("w0", { on: [push()], targets: ["github", "buildkite"], lanes });
`;

function makeProject(pipelines: number): string {
  const root = mkdtempSync(join(tmpdir(), "lanewright-bench-"));
  const sources = upTo(pipelines, (index) => [`ci/w${index}.ts`, index ? ours.source(index, 0) : PROBE]);
  writeFiles(root, { ...Object.fromEntries(sources), ...ours.entries(pipelines) });
  mkdirSync(join(root, "node_modules"));
  symlinkSync(repositoryRoot, join(root, "node_modules/lanewright"));
  execFileSync("git", ["init", "--quiet"], { cwd: root });
  return root;
}

function secondsToFirstStep(cwd: string, target: string): number {
  const launched = Date.now();
  const args = [cliPath, "run", "w0", "test", "--target", target];
  const printed = execFileSync(process.execPath, args, { cwd, env: fairEnv, encoding: "utf8", stdio: "pipe" });
  return (Number(/^started=(\d+)/m.exec(printed)?.[1]) - launched) / 1000;
}

const rows = (isQuick ? [50] : [50, 500]).flatMap((pipelines) => {
  const root = makeProject(pipelines);
  try {
    return ["github", "buildkite"].map((target) => ({
      Pipelines: pipelines,
      Target: target,
      "Seconds to the first script": median(Array.from({ length: RUNS }, () => secondsToFirstStep(root, target))),
      Goal: pipelines === 50 ? `under ${TARGET_SECONDS}` : "under ten times that",
    }));
  } finally {
    rmSync(root, { recursive: true });
  }
});
printTable(rows);
