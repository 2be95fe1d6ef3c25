import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { devDependencies } from "../package.json";
import { fairEnv, median, peakMegabytes, printTable, repositoryRoot, timeProcess } from "./measure";
import { gagen, ghaTs, ours, projenPeer, type Tool } from "./synth-sources";

// Each tool is installed as its users would install it. The peers' folders are kept between runs, since projen's takes a minute.
const SIZES = process.env.SIZES?.split(",").map(Number) ?? [1, 50, 500];
const home = join(tmpdir(), "lanewright-bench-synth");
const env = Object.fromEntries(
  Object.entries(fairEnv).filter(([name]) => !/^(CI$|npm_(config_local_prefix|package|lifecycle))/.test(name)),
);
const actionlint = join(repositoryRoot, ".tools/bin/actionlint");
if (!existsSync(actionlint)) throw new Error('This benchmark needs actionlint. Run "bash scripts/install-engines.sh".');

function shell(cwd: string, line: string): void {
  mkdirSync(cwd, { recursive: true });
  const { status, stderr, stdout } = spawnSync("bash", ["-ec", line], {
    cwd,
    env,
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

/** Lays out `count` workflows, runs the tool once to fill its caches, and returns a timer for runs after one edit. */
function prepare(cwd: string, tool: Tool, count: number, warmUp: string): (command: string) => number {
  shell(cwd, "rm -f ci/*.ts");
  if (tool === ghaTs || tool === gagen) shell(cwd, "rm -rf .github && mkdir -p .github/workflows");
  write(cwd, {
    ...tool.entries(count),
    ...Object.fromEntries([...Array(count).keys()].map((index) => [`ci/w${index}.ts`, tool.source(index, 0)])),
  });
  shell(cwd, warmUp);
  const made = readdirSync(join(cwd, ".github/workflows")).filter((file) => /^w\d+\.yml$/.test(file)).length;
  if (made !== count) throw new Error(`${cwd} has ${made} workflows, not ${count}.`);
  return (command) =>
    timeProcess(command.split(" "), {
      cwd,
      env,
      runs: count < 500 ? 5 : 3,
      before: () => write(cwd, { "ci/w0.ts": tool.source(0, ++edits) }),
    });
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
  `echo {} > package.json && npm install ${pinned("projen")} "./$(npm pack --silent --ignore-scripts '${repositoryRoot}' | tail -n 1)" && npx lanewright init`,
);
if (!existsSync(join(projen, "node_modules")))
  shell(projen, `npx --yes ${pinned("projen")} new typescript --name peer --package-manager npm --no-git`);
for (const folder of [light, other])
  shell(
    folder,
    `git init -q && echo '{"type":"module"}' > package.json && npm install ${pinned("@jlarky/gha-ts", "gagen", "tsx", "yaml")}`,
  );

const rows = [];
for (const count of SIZES) {
  const [SYNTH, TSX] = ["node_modules/.bin/lanewright synth", "node_modules/.bin/tsx main.ts"];
  const timeOurs = prepare(own, ours, count, "npx projen");
  const [viaProjen, projenDefault] = [
    timeOurs("npx projen"),
    prepare(projen, projenPeer, count, "npx projen")("npx projen"),
  ];
  const [synth, byGhaTs, byGagen] = [
    timeOurs(SYNTH),
    prepare(light, ghaTs, count, TSX)(TSX),
    prepare(other, gagen, count, TSX)(TSX),
  ];
  const forget = (): void => rmSync(join(own, "node_modules/.cache"), { recursive: true, force: true });
  const coldCheck = timeProcess([...SYNTH.split(" "), "--check"], { cwd: own, env, before: forget });
  const fastest = Math.min(byGhaTs, byGagen);
  const peerAndLint = fastest + timeProcess([actionlint, "-shellcheck=", "-pyflakes="], { cwd: light, env });
  const megabytes = Math.round(peakMegabytes(SYNTH.split(" "), { cwd: own, env }));
  rows.push(
    {
      Workflows: count,
      Work: "`npx projen` after one edit",
      "Ours, s": viaProjen,
      Peer: "projen's TypeScript project",
      "Peer, s": projenDefault,
      "Times as fast": projenDefault / viaProjen,
    },
    {
      Workflows: count,
      Work: "`synth` after one edit",
      "Ours, s": synth,
      Peer: `faster of gha-ts (${byGhaTs.toFixed(2)}) and gagen (${byGagen.toFixed(2)})`,
      "Peer, s": fastest,
      "Times as fast": fastest / synth,
    },
    {
      Workflows: count,
      Work: `\`synth --check\`, no cache (${megabytes} MB to write)`,
      "Ours, s": coldCheck,
      Peer: "that peer, then actionlint",
      "Peer, s": peerAndLint,
      "Times as fast": peerAndLint / coldCheck,
    },
  );
  if (count !== 50) continue;
  const typeCheck = timeProcess([join(repositoryRoot, "node_modules/.bin/tsc"), "--project", "ci"], { cwd: own, env });
  console.log(
    `With 50 pipelines: --watch takes ${await watchMilliseconds(own)} ms from a save to the file, and type checking ${typeCheck.toFixed(2)} s.\n`,
  );
}
printTable(rows);
