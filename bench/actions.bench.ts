import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { repositoryAt } from "../test/support/git";
import { fairEnv, lanewright, printTable, timeProcess } from "./measure";

const folder = mkdtempSync(join(tmpdir(), "lanewright-bench-"));
const source = join(folder, "source");
mkdirSync(source);
mkdirSync(join(folder, "acme"));
const inputs = Array.from({ length: 20 }, (_, place) => `  input-${place}:\n    description: An input\n`);
const { git, commit } = repositoryAt(source);
git("init", "-q");
commit({ "action.yml": `inputs:\n${inputs.join("")}` });
git("tag", "v1");

function measure(count: number): Record<string, number> {
  const cwd = join(folder, `project-${count}`);
  mkdirSync(cwd);
  const steps = Array.from({ length: count }, (_, place) => {
    symlinkSync(source, join(folder, `acme/action-${count}-${place}`));
    return `action("acme/action-${count}-${place}@v1")`;
  });
  writeFileSync(
    join(cwd, "lanewright.config.ts"),
    `import { action, defineConfig, lane, pipeline, push, runner } from "lanewright";
const all = lane("all", { runsOn: runner.hosted("ubuntu-24.04"), steps: [${steps.join(", ")}] });
export default defineConfig({ pipelines: [pipeline("ci", { on: [push()], lanes: [all] })] });`,
  );
  const time = (args: string[], before?: () => void): number =>
    timeProcess(lanewright(...args), {
      cwd,
      env: { ...fairEnv, GITHUB_SERVER_URL: `file://${folder}` },
      before,
    });
  const forget = (): void =>
    ["node_modules", "lanewright.lock.json"].forEach((path) =>
      rmSync(join(cwd, path), { recursive: true, force: true }),
    );
  return {
    Actions: count,
    "First `pin`": time(["pin"], forget),
    "`pin` again": time(["pin"]),
    "`pin --update`": time(["pin", "--update"]),
    "`synth`": time(["synth"]),
  };
}

try {
  printTable([20, 200].map(measure));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
