import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { runner, usageReport } from "lanewright";
import { renderFiles } from "lanewright/testing";
import { expect, test, vi } from "vitest";
import { lanewright, runBundle, scratch } from "../../support/cli";
import { specOf } from "../../support/specs";
import { recentRunAt } from "../../support/usage/read";
import { startBuildkiteHistory, startGitHubHistory } from "../../support/usage/services";

const historyOf = (runs) => ({ runs, pulls: [], workflows: {} });
const hourOn = (pool, more) => recentRunAt(0, [["train", 0, 5, 65, "passed", { pool, ...more }]]);

const CONFIG = `import { defineConfig, lane, pipeline, push, runner, sh } from "lanewright";
const train = lane("train", { runsOn: runner.gpu("big", { vendor: "nvidia", gpus: 4 }), timeout: "90m", steps: [sh\`make\`] });
const runners = [runner.selfHosted("builder"), runner.selfHosted("old-a100")];
export default defineConfig({ pipelines: [pipeline("ci", { on: [push()], lanes: [train] })], runners });
`;

test("--demo needs no account and no cache, and every format says that it is made up", async () => {
  const home = scratch();
  const demo = async (format) =>
    (await lanewright(["usage", "--demo", "--format", format], { env: { HOME: home, XDG_CACHE_HOME: home } })).stdout;
  const [text, json, html] = await Promise.all(["text", "json", "html"].map(demo));
  expect(text).toMatch(/made-up data[^]*h100-x8 +8 [^]*supersede\(\)[^]*What if/);
  expect(JSON.parse(json)).toMatchObject({ version: 1, madeUp: true, machines: [{ name: "l4-x1-3" }] });
  expect([html.includes("made-up data"), readdirSync(home)]).toEqual([true, []]);
});

test.each([
  ["--repo", "acme/engine"],
  ["--buildkite", "acme"],
])("with %s, GPUs come from the declared runners and from --gpus", async (...source) => {
  const history = historyOf(["big", "builder", "old-a100", "other"].map((pool) => hourOn(pool)));
  const env = {
    ...(await startGitHubHistory({ "acme/engine": history })).env,
    ...(await startBuildkiteHistory(history)).env,
  };
  const args = ["usage", ...source, "--gpus", "other=2", "--format", "json", "--cache", scratch()];
  const { stdout, stderr } = await lanewright(args, { env, cwd: scratch({ "lanewright.config.ts": CONFIG }) });
  expect(stderr).toMatch(/^(Listed|Read) \d/);
  const { pools, pipelines } = JSON.parse(stdout);
  expect(
    pools.map(({ labels, gpuHours, queueP50 }) => [labels.at(-1).replace("queue=", ""), gpuHours, queueP50]),
  ).toEqual([
    ["big", 4, 300],
    ["other", 2, 300],
    ["old-a100", null, 300],
    ["builder", 0, 300],
  ]);
  expect(pipelines[0].lanes[0].timeout).toBe(source[0] === "--buildkite" ? 5400 : null);
});

test("a read that is killed goes on from what it had saved", async () => {
  const github = await startGitHubHistory({
    "acme/engine": historyOf(Array.from({ length: 20 }, () => hourOn("big"))),
  });
  const jobs = "GET /repos/acme/engine/actions/runs/:id/jobs";
  // The cache is saved when a run is read two seconds or more after the start.
  github.fault(jobs, { hang: true }).fault(jobs, { before: () => setTimeout(2100) });
  const cache = scratch();
  const start = () => lanewright(["usage", "--repo", "acme/engine", "--cache", cache], { env: github.env, cwd: cache });
  const first = start();
  await vi.waitFor(() => expect(readdirSync(cache).some((file) => file.endsWith(".json"))).toBe(true), 50_000);
  first.kill("SIGKILL");
  await first;
  github.requests.length = 0;
  expect((await start()).stdout).toContain("20 runs, 20 jobs");
  expect(github.requestsTo(jobs).length).toBeLessThan(20);
});

test("usageReport's step writes the page, the JSON and a summary in which names stay text", async () => {
  const name = "::error::@team|<b>\u001b[31m";
  const github = await startGitHubHistory({
    "acme/engine": historyOf([hourOn("big"), hourOn("x", { labels: [name] })]),
  });
  const files = renderFiles(usageReport({ runners: [runner.gpu("big", { vendor: "amd", gpus: 8 })] }));
  const cwd = scratch({ "spec.json": JSON.stringify(specOf(files, "usage-report/usage")), "summary.md": "" });
  const inJob = { GITHUB_ACTIONS: "true", GITHUB_REPOSITORY: "acme/engine", GITHUB_STEP_SUMMARY: "summary.md" };
  const { stdout } = await runBundle("usage", ["--since=7d", "--out=report", "--spec=spec.json"], {
    cwd,
    reject: true,
    env: { ...github.env, ...inJob, XDG_CACHE_HOME: cwd },
  });
  const summary = readFileSync(join(cwd, "summary.md"), "utf8");
  expect(summary).toContain("used: 8 GPU-h + 1 runner-h.");
  expect(summary).not.toMatch(/@team|[^\\]<b>/);
  expect([/^\s*::/m.test(stdout), stdout.includes("\u001b")]).toEqual([false, false]);
  expect(["html", "json"].map((kind) => existsSync(join(cwd, `report/usage.${kind}`)))).toEqual([true, true]);
});

test("a period with no run is said to be empty", async () => {
  const { env } = await startGitHubHistory({ "acme/engine": historyOf([]) });
  const cwd = scratch();
  const { stdout, exitCode } = await lanewright(["usage", "--repo", "acme/engine", "--cache", cwd, "--out", cwd], {
    env,
    cwd,
  });
  expect([exitCode, stdout.endsWith("0 runs, 0 jobs")]).toEqual([0, true]);
  expect(readFileSync(join(cwd, "usage.html"), "utf8")).toContain("No job asked for a runner");
});

test.each([
  [[], "or try --demo"],
  [["--repo", "acme/engine", "--demo"], "only one of"],
  [["--repo", "engine"], "--repo takes OWNER/NAME"],
  [["--repo", "acme/gone"], "no repository acme/gone"],
  [["--buildkite", "acme"], "BUILDKITE_API_TOKEN is not set"],
  [["--demo", "--since", "2w"], "--since takes"],
  [["--demo", "--since", "500d"], "up to 400 days"],
  [["--demo", "--gpus", "h100"], "--gpus takes LABEL=N"],
  [["--demo", "--gpus", "h100=many"], "whole number"],
  [["--demo", "--format", "htm"], 'Did you mean "html"?'],
])("%j is wrong usage", async (args, message) => {
  const { env } = await startGitHubHistory({});
  const cwd = scratch();
  const { exitCode, stdout, stderr } = await lanewright(["usage", ...args, "--cache", cwd], { env, cwd });
  expect([exitCode, stdout, stderr]).toEqual([2, "", expect.stringContaining(message)]);
});
