import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { parseFlags } from "../../common/command";
import { freeName } from "../../common/names";
import { CONFIG_FILE } from "../../synth/places";
import { withComponent } from "./projenrc";
import * as templates from "./templates";

export const usage = `
Usage: lanewright init

Sets the repository in the current folder up, with one small pipeline. It asks nothing and replaces no file.

Example: npx lanewright init && npx projen
`;

const SETTINGS = `
A pull request brings its own YAML, so guards in it stop accidents and not hostile authors. Before you use self-hosted runners:
  - GitHub: require approval for outside contributors' workflows, and restrict your runner groups to chosen repositories.
  - Buildkite: leave builds of forks off.`;

export async function run(args: string[]): Promise<number> {
  parseFlags({ args, options: {} });
  if (!existsSync(CONFIG_FILE)) {
    const name = freeName("checks", "-", (wanted) =>
      [`ci/${wanted}.ts`, `.github/workflows/${wanted}.yml`, `.buildkite/${wanted}.yml`].some((path) =>
        existsSync(path),
      ),
    );
    create(`ci/${name}.ts`, templates.firstPipeline(name, defaultBranch()));
    create(CONFIG_FILE, templates.config(name));
    create("ci/tsconfig.json", templates.TSCONFIG);
  }
  say(`\n${setUpProjen()}\n${SETTINGS}`);
  return 0;
}

/** Makes `npx projen` write the pipelines, and says what to do next. */
export function setUpProjen(): string {
  const projenrc = readdirSync(".").find((file) => /^\.projenrc\.\w+$/.test(file));
  return projenrc === undefined && !existsSync(".projen") ? startProjen() : joinProjen(projenrc);
}

const RUN_PROJEN = 'Next, run "npx projen", and commit what it writes.';

function startProjen(): string {
  create(".projenrc.ts", templates.PROJENRC);
  create(".projen/tasks.json", templates.TASKS);
  const ignored = existsSync(".gitignore") ? readFileSync(".gitignore", "utf8") : "";
  if (!/^\uFEFF?(\/|\*\*\/)?node_modules\/?\s*$/m.test(ignored)) {
    const newline = ignored.includes("\r\n") ? "\r\n" : "\n";
    appendFileSync(".gitignore", `${ignored === "" || ignored.endsWith("\n") ? "" : newline}node_modules/${newline}`);
    say("added node_modules/ to .gitignore");
  }
  return RUN_PROJEN;
}

function joinProjen(file: string | undefined): string {
  if (file === undefined || !/\.[cm]?[jt]s$/.test(file))
    return 'This projen project is not written in JavaScript, so run "npx lanewright synth" to write the pipelines, or add that command to its default task.';
  const source = readFileSync(file, "utf8");
  if (source.includes("lanewright/projen")) return RUN_PROJEN;
  const changed = withComponent(source);
  if (changed === undefined)
    return `Next, import { Lanewright } from "lanewright/projen" in ${file}, add "new Lanewright(project)" before its synth(), and run "npx projen".`;
  writeFileSync(file, changed);
  say(`added the Lanewright component to ${file}`);
  return RUN_PROJEN;
}

function create(path: string, text: string): void {
  if (existsSync(path)) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { flag: "wx" });
  say(`wrote ${path}`);
}

function defaultBranch(): string {
  const git = (...words: string[]): string => spawnSync("git", words, { encoding: "utf8" }).stdout?.trim() ?? "";
  const local = git("branch", "--list", "--format=%(refname:short)", "main", "master").split("\n")[0];
  return (
    git("symbolic-ref", "--short", "refs/remotes/origin/HEAD").replace(/^origin\//, "") ||
    local ||
    git("branch", "--show-current") ||
    "main"
  );
}

function say(line: string): void {
  process.stderr.write(`${line}\n`);
}
