import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { readBuildkite } from "../src/runtime/usage/read/buildkite";
import { fakeClock } from "../test/support/fakes/clock";
import { cliPath } from "../test/support/files";
import { generateHistory, GPUS } from "../test/support/usage/history";
import { startBuildkiteHistory, startGitHubHistory } from "../test/support/usage/services";
import { fairEnv, isQuick, lanewright, peakMegabytes, printTable, timeProcess } from "./measure";

// Reading takes over two minutes, since GitHub allows 900 requests a minute. --quick leaves it out.

const DAY = 86_400;
const folder = mkdtempSync(join(tmpdir(), "lanewright-usage-"));
const now = Math.floor(Date.now() / 1000);
const flags = ["--cache", folder, ...Object.entries(GPUS).map(([label, gpus]) => `--gpus=${label}=${gpus}`)];
const rows: { Figure: string; Measured: string; Target: string }[] = [];
const row = (Figure: string, Measured: string, Target = "") => rows.push({ Figure, Measured, Target });

async function fromCache(runs: number, targets: readonly string[]): Promise<void> {
  const history = generateHistory({ seed: 1, start: now - 90 * DAY, days: 88, runs });
  const clock = fakeClock({ start: now * 1000 });
  const buildkite = await startBuildkiteHistory(history, { clock });
  const period = { from: (now - 91 * DAY) * 1000, to: now * 1000 };
  const { env } = buildkite;
  const cache = mkdtempSync(join(folder, "cache-"));
  await readBuildkite("acme", {
    period,
    cacheFolder: cache,
    offline: false,
    wait: 0,
    env,
    clock,
    log() {},
    progress() {},
  });
  await buildkite.close();

  const options = { cwd: folder, env: { ...fairEnv, ...env } };
  const command = lanewright(
    "usage",
    "--buildkite=acme",
    "--since=91d",
    "--offline",
    "--format=html",
    ...flags,
    "--cache",
    cache,
  );
  const jobs = `${history.runs.flatMap((run) => run.jobs).length.toLocaleString("en-US")} jobs from the cache`;
  row(`${jobs}: time`, `${timeProcess(command, options).toFixed(2)} s`, targets[0]);
  row(`${jobs}: memory`, `${peakMegabytes(command, options).toFixed(0)} MB`, targets[1]);
  row(
    `${jobs}: the page`,
    `${((await execa(command[0]!, command.slice(1), options)).stdout.length / 1e6).toFixed(2)} MB`,
    targets[2],
  );
}

async function fromGitHub(): Promise<void> {
  const history = generateHistory({ seed: 1, start: now - 13 * DAY, days: 11, runs: 1500 });
  const github = await startGitHubHistory({ "acme/engine": history }, { hourlyLimit: 5000, latency: 200 });
  async function call() {
    github.requests.length = 0;
    const { stdout, durationMs } = await execa(
      process.execPath,
      [cliPath, "usage", "--repo=acme/engine", "--format=json", ...flags],
      { cwd: folder, env: github.env },
    );
    return { report: JSON.parse(stdout), seconds: (durationMs / 1000).toFixed(1), requests: github.requests.length };
  }
  const first = await call();
  const second = await call();
  await github.close();
  const error = Math.max(...first.report.fleets.map((fleet) => fleet.error));
  row(
    `Reading ${first.report.runs} runs at 200 ms a request`,
    `${first.seconds} s, ${first.requests} requests`,
    "under 150 s",
  );
  row("Requests that a secondary limit refused", String(github.overLimit), "0");
  row("A second call", `${second.seconds} s, ${second.requests} requests`, "under 50 requests");
  row("The replay's error", `${(100 * error).toFixed(1)}%`, "under 10%");
}

try {
  await fromCache(2500, []);
  await fromCache(25_000, ["under 5 s", "under 500 MB", "under 3 MB"]);
  if (!isQuick) await fromGitHub();
} finally {
  rmSync(folder, { recursive: true });
}
printTable(rows);
