import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { lanewright } from "./cli";
import { read } from "./files";
import { configFor, userRepository } from "./user-repository";

export { read };

export const definition = (
  name,
  { command = "make", lane = "", top = "" } = {},
) => `import { lane, pipeline, push, runner, sh } from "lanewright";
${top}
const test = lane("test", { runsOn: runner.hosted("ubuntu-24.04"), steps: [sh\`${command}\`], ${lane} });
export default pipeline("${name}", { on: [push()], lanes: [test], targets: ["github", "buildkite"] });
`;
export const project = (files = {}) =>
  userRepository({
    "ci/a.ts": definition("a"),
    "ci/b.ts": definition("b"),
    "lanewright.config.ts": configFor("a", "b"),
    ...files,
  });
export const synth = (cwd, args = [], env = {}) => lanewright(["synth", ...args], { cwd, env });
export const generated = (root) =>
  Object.fromEntries(
    [".github", ".buildkite", ".lanewright"]
      .flatMap((folder) =>
        existsSync(join(root, folder))
          ? readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, path))
          : [],
      )
      .filter((path) => statSync(join(root, path)).isFile())
      .map((path) => [path, read(root, path)]),
  );
export const A = ".github/workflows/a.yml";

/** Each error that synth printed, as its file and line, and its text. */
export const errorsIn = (stderr) =>
  [...stderr.matchAll(/^(\S+:\d+):\d+: error: (.*)/gm)].map(([, place, text]) => [place, text]);
