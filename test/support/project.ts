import { readdirSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "lanewright";
import { formatProblems } from "../../src/synth/report";
import { synthesize } from "../../src/synth/synthesize";
import { scratch } from "./cli";
import { repositoryAt } from "./git";

/** A git repository that holds `files` and all that synth writes for `pipelines`, with no node_modules. */
export function projectWith(pipelines, files = {}) {
  const root = scratch({ ".gitignore": "node_modules/\n", ...files });
  const { problems } = synthesize(defineConfig({ pipelines: [pipelines].flat(), outdir: root }), { root: scratch() });
  if (problems.some(({ severity }) => severity === "error")) throw new Error(formatProblems(problems, process.cwd()));
  commitAll(root);
  return root;
}

/** Makes a folder a git repository of one commit, named acme/models. */
export function commitAll(root) {
  const { git, commit } = repositoryAt(root);
  git("init", "--quiet", "--initial-branch=main");
  git("remote", "add", "origin", "https://github.com/acme/models.git");
  // The origin only gives the repository its name, also in jobs that get none of this process's variables.
  git("config", "protocol.https.allow", "never");
  commit({}, "Start");
}

/** The path of its cleanup pipeline, whose name holds that of the config's folder. */
export const cleanupPipelineIn = (root) =>
  `.buildkite/${readdirSync(join(root, ".buildkite")).find((file) => /^lanewright-cleanup.*\.yml$/.test(file))}`;

/** The name of its retry workflow, which holds that of the config's folder. */
export const retryWorkflowIn = (root) =>
  readdirSync(join(root, ".github/workflows")).find((file) => file.startsWith("lanewright-retry"));
