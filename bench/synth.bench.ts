import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { devDependencies } from "../package.json";
import { fairEnv, inTurns, median, printTable, repositoryRoot, timeProcess } from "./measure";
import { gagen, ghaTs, ours, oursWithConditions, projenPeer, type Tool } from "./synth-sources";

// Each tool is installed as its users would install it. The peers' folders are kept between runs, since projen's takes a minute.
const SIZES = process.env.SIZES?.split(",").map(Number) ?? [1, 50, 500];
const home = join(tmpdir(), "lanewright-bench-synth");
const env = Object.fromEntries(
  Object.entries(fairEnv).filter(([name]) => !/^(CI$|npm_(config_local_prefix|package|lifecycle))/.test(name)),
);
const actionlint = join(repositoryRoot, ".tools/bin/actionlint");
if (!existsSync(actionlint)) throw new Error('This benchmark needs actionlint. Run "bash scripts/install-engines.sh".');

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

function write(root: string, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
}

let edits = 0;

interface Run {
  /** How many workflows are edited before it. */
  readonly edited: number;
  readonly isCold?: boolean;
}

/** Lays out `count` workflows, runs the tool once to fill its caches, and returns a maker of timers. */
function prepare(cwd: string, tool: Tool, count: number, warmUp: string): (command: string, run: Run) => () => number {
  const sources = (length: number, edit: number): Record<string, string> =>
    Object.fromEntries(Array.from({ length }, (_, index) => [`ci/w${index}.ts`, tool.source(index, edit)]));
  shell(cwd, "rm -f ci/*.ts");
  if (tool === ghaTs || tool === gagen) shell(cwd, "rm -rf .github .tmp && mkdir -p .github/workflows .tmp");
  write(cwd, { ...tool.entries(count), ...sources(count, 0) });
  shell(cwd, warmUp);
  const made = readdirSync(join(cwd, ".github/workflows")).filter((file) => /^w\d+\.yml$/.test(file)).length;
  if (made !== count) throw new Error(`${cwd} has ${made} workflows, not ${count}.`);
  return (command, { edited, isCold }) =>
    () => {
      write(cwd, sources(edited, ++edits));
      if (isCold) rmSync(join(cwd, "node_modules/.cache"), { recursive: true, force: true });
      const seconds = timeProcess(command.split(" "), {
        cwd,
        env: { ...envIn(cwd), TSX_DISABLE_CACHE: isCold ? "1" : undefined },
        runs: 1,
      });
      if (edited > 0 && !readFileSync(join(cwd, ".github/workflows/w0.yml"), "utf8").includes(`EDIT=${edits}`))
        throw new Error(`${command} did not write the edit in ${cwd}.`);
      return seconds;
    };
}

async function watchMilliseconds(cwd: string): Promise<number> {
  const watcher = spawn("node_modules/.bin/lanewright", ["synth", "--watch"], { cwd, env });
  await once(watcher.stderr, "data");
  const times: number[] = [];
  for (let run = 0; run < 9; run++) {
    await new Promise((resolve) => setTimeout(resolve, 300));
    const started = performance.now();
    write(cwd, { "ci/w0.ts": ours.source(0, ++edits) });
    await once(watcher.stderr, "data");
    times.push(performance.now() - started);
  }
  watcher.kill();
  return Math.round(median(times));
}

/** The most that a synth and the esbuild that it starts hold together, sampled every few milliseconds. */
async function synthMegabytes(cwd: string): Promise<number> {
  const synth = spawn("node_modules/.bin/lanewright", ["synth"], { cwd, env, stdio: "ignore" });
  let peak = 0;
  while (synth.exitCode === null) {
    const sizes = spawnSync("ps", ["-o", "rss=", "--pid", `${synth.pid}`, "--ppid", `${synth.pid}`], {
      encoding: "utf8",
    });
    peak = Math.max(
      peak,
      sizes.stdout.split("\n").reduce((sum, size) => sum + Number(size), 0),
    );
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
  return Math.round(peak / 1024);
}

const [own, projen, light, other] = ["lanewright", "projen", "gha-ts", "gagen"].map((name) => join(home, name)) as [
  string,
  string,
  string,
  string,
];
const pinned = (...names: (keyof typeof devDependencies)[]): string =>
  names.map((name) => `'${name}@${devDependencies[name]}'`).join(" ");
rmSync(own, { recursive: true, force: true });
shell(
  own,
  `echo {} > package.json && npm install ${pinned("projen")} "./$(npm pack --silent --ignore-scripts '${repositoryRoot}' | tail -n 1)"`,
);
console.log(
  `init takes ${timeProcess(["node_modules/.bin/lanewright", "init"], { cwd: own, env, runs: 1 }).toFixed(2)} s.`,
);
if (!existsSync(join(projen, "node_modules")))
  shell(projen, `npx --yes ${pinned("projen")} new typescript --name peer --package-manager npm --no-git`);
for (const folder of [light, other])
  shell(
    folder,
    `git init -q && echo '{"type":"module"}' > package.json && npm install ${pinned("@jlarky/gha-ts", "gagen", "tsx", "yaml")}`,
  );

const [SYNTH, TSX] = ["node_modules/.bin/lanewright synth", "node_modules/.bin/tsx main.ts"];
const rows: Record<string, string | number>[] = [];
for (const count of SIZES) {
  const rounds = count < 500 ? 15 : 9;
  const add = (work: string, seconds: number, peer: string, peerSeconds: number): void =>
    void rows.push({
      Workflows: count,
      Work: work,
      "Ours, s": seconds,
      Peer: peer,
      "Peer, s": peerSeconds,
      "Times as fast": peerSeconds / seconds,
    });
  const timeOurs = prepare(own, ours, count, `npx projen && ${SYNTH}`);
  const timeProjen = prepare(projen, projenPeer, count, "npx projen");

  const beside = (timer: () => number, run: Run): [ours: number, peer: string, peerSeconds: number] => {
    const [timeGhaTs, timeGagen] = [prepare(light, ghaTs, count, TSX), prepare(other, gagen, count, TSX)];
    const [seconds, byGhaTs, byGagen] = inTurns(rounds, [timer, timeGhaTs(TSX, run), timeGagen(TSX, run)]);
    return [
      seconds,
      `faster of gha-ts (${byGhaTs.toFixed(2)}) and gagen (${byGagen.toFixed(2)})`,
      Math.min(byGhaTs, byGagen),
    ];
  };

  const [viaProjen, projenDefault] = inTurns(3, [
    timeOurs("npx projen", { edited: 1 }),
    timeProjen("npx projen", { edited: 1 }),
  ]);
  add("`npx projen` after one edit", viaProjen, "projen's TypeScript project", projenDefault);
  const afterEdits = (edited: number): ReturnType<typeof beside> => beside(timeOurs(SYNTH, { edited }), { edited });
  add("`synth` after one edit", ...afterEdits(1));
  if (count > 1) add("`synth` after every file is edited", ...afterEdits(count));
  const lint = timeProcess([actionlint, "-shellcheck=", "-pyflakes="], { cwd: light, env });
  const addColdCheck = (work: string, tool: Tool): void => {
    const timer = prepare(own, tool, count, SYNTH)(`${SYNTH} --check`, { edited: 0, isCold: true });
    for (const isCold of [true, false]) {
      const [seconds, peer, peerSeconds] = beside(timer, { edited: 0, isCold });
      add(work, seconds, `${peer} with ${isCold ? "no" : "tsx's"} cache, then actionlint`, peerSeconds + lint);
    }
  };
  addColdCheck("`synth --check` with no cache and conditions in every file", oursWithConditions);
  addColdCheck("`synth --check` with no cache", ours);
  console.log(`A synth of ${count} with no cache takes ${await synthMegabytes(own)} MB.`);
  if (count !== 50) continue;
  const typeCheck = timeProcess([join(repositoryRoot, "node_modules/.bin/tsc"), "--project", "ci"], { cwd: own, env });
  console.log(
    `With 50 pipelines: --watch takes ${await watchMilliseconds(own)} ms from a save to the file, and type checking ${typeCheck.toFixed(2)} s.\n`,
  );
}
printTable(rows);
