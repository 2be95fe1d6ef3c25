import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { devDependencies } from "../package.json";
import { repositoryRoot, writeFiles } from "../test/support/files";
import { fairEnv, inTurns, isQuick, median, printTable, timeProcess } from "./measure";
import { gagen, ours, oursWithConditions, projenPeer, type Tool } from "./synth-sources";

// Each tool is installed as its users would install it. The peers' folders are kept between runs, since projen's takes a minute.
// "npm run bench -- synth --quick" leaves out 500 workflows, and has fewer rounds.
const SIZES = isQuick ? [1, 50] : [1, 50, 500];
const home = join(tmpdir(), "lanewright-bench-synth");
const env = Object.fromEntries(
  Object.entries(fairEnv).filter(([name]) => !/^(CI$|npm_(config_local_prefix|package|lifecycle))/.test(name)),
);

// tsx keeps its cache in TMPDIR. A shared one would hold an earlier run's edits, and a full one is slower to search.
const tsxCacheOf = (cwd: string): string => join(cwd, ".tmp");
const envIn = (cwd: string): NodeJS.ProcessEnv =>
  existsSync(tsxCacheOf(cwd)) ? { ...env, TMPDIR: tsxCacheOf(cwd) } : env;

function shell(cwd: string, line: string): void {
  mkdirSync(cwd, { recursive: true });
  const { status, stderr, stdout } = spawnSync("bash", ["-ec", line], {
    cwd,
    env: envIn(cwd),
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
  });
  if (status !== 0) throw new Error(`${line} failed in ${cwd}: ${stdout}${stderr}`);
}

let edits = 0;

/** Lays out `count` workflows and runs `command` once to fill its caches. The result times it after one more edit. */
function prepare(cwd: string, tool: Tool, count: number, command: string): () => number {
  shell(cwd, "rm -f ci/*.ts");
  if (tool === gagen) shell(cwd, "rm -rf .github .tmp && mkdir -p .github/workflows .tmp");
  writeFiles(cwd, tool.entries(count));
  for (let index = 0; index < count; index++) writeFiles(cwd, { [`ci/w${index}.ts`]: tool.source(index, 0) });
  shell(cwd, command);
  const made = readdirSync(join(cwd, ".github/workflows")).filter((file) => /^w\d+\.yml$/.test(file)).length;
  if (made !== count) throw new Error(`${cwd} has ${made} workflows, not ${count}.`);
  return () => {
    writeFiles(cwd, { "ci/w0.ts": tool.source(0, ++edits) });
    const seconds = timeProcess(command.split(" "), { cwd, env: envIn(cwd), runs: 1 });
    assertEditWritten(cwd);
    return seconds;
  };
}

function assertEditWritten(cwd: string): void {
  if (!readFileSync(join(cwd, ".github/workflows/w0.yml"), "utf8").includes(`EDIT=${edits}`))
    throw new Error(`The edit was not written in ${cwd}.`);
}

async function watchMilliseconds(cwd: string, tool: Tool): Promise<number> {
  const watcher = spawn("node_modules/.bin/lanewright", ["synth", "--watch"], { cwd, env });
  await once(watcher.stderr, "data");
  const times: number[] = [];
  for (let run = 0; run < 9; run++) {
    await new Promise((resolve) => setTimeout(resolve, 300));
    const started = performance.now();
    writeFiles(cwd, { "ci/w0.ts": tool.source(0, ++edits) });
    await once(watcher.stderr, "data");
    times.push(performance.now() - started);
    assertEditWritten(cwd);
  }
  watcher.kill();
  await once(watcher, "exit");
  return Math.round(median(times));
}

/** The most that a synth with no cache and the esbuild that it starts hold together, sampled every few milliseconds. */
async function synthMegabytes(cwd: string): Promise<number> {
  rmSync(join(cwd, "node_modules/.cache"), { recursive: true, force: true });
  const synth = spawn("node_modules/.bin/lanewright", ["synth"], { cwd, env, stdio: "ignore" });
  let peak = 0;
  while (synth.exitCode === null && synth.signalCode === null) {
    const sizes = spawnSync("ps", ["-o", "rss=", "--pid", `${synth.pid}`, "--ppid", `${synth.pid}`], {
      encoding: "utf8",
    });
    peak = Math.max(
      peak,
      sizes.stdout.split("\n").reduce((sum, size) => sum + Number(size), 0),
    );
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
  if (synth.exitCode !== 0) throw new Error(`synth failed in ${cwd}.`);
  return Math.round(peak / 1024);
}

const own = join(home, "lanewright");
const projenFolder = join(home, "projen");
const gagenFolder = join(home, "gagen");
const pinned = (...names: (keyof typeof devDependencies)[]): string =>
  names.map((name) => `'${name}@${devDependencies[name]}'`).join(" ");
rmSync(own, { recursive: true, force: true });
shell(
  own,
  `echo {} > package.json && npm install ${pinned("projen")} "./$(npm pack --silent --ignore-scripts '${repositoryRoot}' | tail -n 1)"`,
);
shell(own, "node_modules/.bin/lanewright init");
if (!existsSync(join(projenFolder, "node_modules")))
  shell(projenFolder, `npx --yes ${pinned("projen")} new typescript --name peer --package-manager npm --no-git`);
if (!existsSync(join(gagenFolder, "node_modules")))
  shell(gagenFolder, `echo '{"type":"module"}' > package.json && npm install ${pinned("gagen", "tsx")}`);

const SYNTH = "node_modules/.bin/lanewright synth";
const rows: Record<string, string | number>[] = [];
const notes: string[] = [];
for (const count of SIZES) {
  const compare = (work: string, peer: string, rounds: number, timers: [() => number, () => number]): void => {
    const [seconds, peerSeconds] = inTurns(rounds, timers);
    const times = { "Ours, s": seconds, "Peer, s": peerSeconds, "Times as fast": peerSeconds / seconds };
    rows.push({ Workflows: count, Work: work, Peer: peer, ...times });
  };
  compare("`npx projen` after one edit", "projen's TypeScript project", isQuick ? 1 : 3, [
    prepare(own, ours, count, "npx projen"),
    prepare(projenFolder, projenPeer, count, "npx projen"),
  ]);
  const timeGagen = prepare(gagenFolder, gagen, count, "node_modules/.bin/tsx main.ts");
  for (const [tool, remark] of [
    [ours, ""],
    [oursWithConditions, ", with a `?:` in every lane"],
  ] as const) {
    const rounds = isQuick || count === 500 ? 5 : 15;
    compare(`\`synth\` after one edit${remark}`, "gagen", rounds, [prepare(own, tool, count, SYNTH), timeGagen]);
    if (count === 50)
      notes.push(`--watch of 50${remark}: ${await watchMilliseconds(own, tool)} ms from a save to the file.`);
    if (count === SIZES.at(-1))
      notes.push(`A synth of ${count} with no cache${remark}: ${await synthMegabytes(own)} MB.`);
  }
}
printTable(rows);
console.log(notes.join("\n"));
