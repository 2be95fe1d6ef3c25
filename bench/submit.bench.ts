import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startSlurm } from "../test/engines/gate/clusters/slurm";
import { fairEnv, lanewright, printTable, timeProcess } from "./measure";

const spec = {
  version: 1,
  scheduler: { kind: "slurm" },
  workload: { gpus: 0 },
  variables: [],
  secrets: [],
  monitor: { version: 1, gpu: "off", lane: { commandVariables: [] } },
};

/** Submits a training that ends at once, from a workspace of this many files of 4 kB. */
function measure(files: number, clusterEnv: object): Record<string, number> {
  const folder = mkdtempSync(join(tmpdir(), "lanewright-"));
  const cwd = join(folder, "workspace");
  for (let place = 0; place < files; place++) {
    mkdirSync(join(cwd, `${place % 100}`), { recursive: true });
    writeFileSync(join(cwd, `${place % 100}`, `${place}.py`), "pass\n".repeat(800));
  }
  writeFileSync(join(cwd, "spec.json"), JSON.stringify(spec));
  const env = { ...fairEnv, ...clusterEnv, LANEWRIGHT_CHECKPOINT_DIR: join(folder, "out") };
  const submit = (verb: string, ...rest: string[]): number =>
    timeProcess(lanewright("submit", verb, "--spec=spec.json", ...rest), { cwd, env, runs: 1 });
  const row = {
    Files: files,
    "run, s": submit("run", "--", "true"),
    "stop, s": submit("stop"),
    "cp -R and rm -r, s": timeProcess(["sh", "-c", "cp -R workspace copy && rm -r copy"], { cwd: folder, runs: 1 }),
  };
  rmSync(folder, { recursive: true });
  return row;
}

if (existsSync("/usr/sbin/slurmctld")) {
  const cluster = await startSlurm({ nodes: 1 });
  try {
    printTable([20, 2000, 20_000].map((files) => measure(files, cluster.env)));
  } finally {
    await cluster.stop();
  }
} else console.log("It needs Slurm, which scripts/install-schedulers.sh installs.\n");
