import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { lanewright, scratch, writeFiles } from "../support/cli";
import { repositoryAt } from "../support/git";
import { configFor, userRepository } from "../support/user-repository";

export const actionYml = (...inputs) =>
  `name: Greet\ndescription: Says hello\ninputs:\n${inputs.map((name) => `  ${name}:\n    description: The ${name}\n`).join("")}outputs:\n  said:\nruns: { using: node24, main: index.js }\n`;

/** A pipeline file whose one lane has these steps, as TypeScript. */
export const pipelineWith = (steps, { head = "", options = "", lanes = "" } = {}) =>
  `import { action, callWorkflow, checkout, lane, pipeline, push, runner, secrets, sh } from "lanewright";\n${head}
export default pipeline("ci", { on: [push()], ${options} lanes: [
  lane("test", { runsOn: runner.hosted("ubuntu-24.04"), steps: [${steps}] }), ${lanes}
] });\n`;

/** A user's project, and a folder of git repositories that stands in for GitHub. */
export function projectAndHub(definition, files = {}) {
  const hub = scratch();
  const root = userRepository({ "lanewright.config.ts": configFor("ci"), "ci/ci.ts": definition, ...files });
  const read = (path = ".github/workflows/ci.yml") => readFileSync(join(root, path), "utf8");
  return {
    root,
    read,
    write: (changed) => writeFiles(root, changed),
    lock: () => JSON.parse(read("lanewright.lock.json")),
    uses: () => read().match(/(?<=uses: ).*/g),
    /** Edits the workflow as a bot would. */
    bump: (from, to) => writeFileSync(join(root, ".github/workflows/ci.yml"), read().replaceAll(from, to)),
    run: (...args) => lanewright(args, { cwd: root, env: { GITHUB_SERVER_URL: pathToFileURL(hub).href } }),
    offline: (...args) => lanewright(args, { cwd: root, env: { GITHUB_SERVER_URL: `file://${hub}/nowhere` } }),
    /** Commits on main, moves these annotated tags there, and gives the commit. */
    release(repository, tags, content = { "action.yml": actionYml("who") }) {
      const cwd = join(hub, repository);
      const { git, commit } = repositoryAt(cwd);
      mkdirSync(cwd, { recursive: true });
      git("-c", "init.defaultBranch=main", "init", "-q", "--template=");
      git("config", "uploadpack.allowFilter", "true");
      const sha = commit(content, `Release ${tags}`);
      for (const tag of tags) git("tag", "--force", "-m", tag, tag);
      return sha;
    },
  };
}
