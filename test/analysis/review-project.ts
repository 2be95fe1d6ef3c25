import { cliPath, lanewright, scratch, writeFiles } from "../support/cli";
import { repositoryAt } from "../support/git";

const config = (
  timeout,
) => `import { defineConfig, lane, pipeline, pipelineReview, pullRequest, push, runner, sh } from "lanewright";
const train = lane("train", { runsOn: runner.gpu("big", { vendor: "nvidia", gpus: 2 }), timeout: "${timeout}", steps: [sh\`make\`] });
const install = [sh\`mkdir -p node_modules/.bin && ln -sf \${${JSON.stringify(cliPath)}} node_modules/.bin/lanewright\`];
export default defineConfig({
  pipelines: [
    pipeline("training", { on: [push()], lanes: [train] }),
    pipeline("review", { on: [pullRequest()], lanes: [pipelineReview({ install })], targets: ["github", "buildkite"] }),
  ],
});
`;

export const REVIEW_SENTENCE = "`train` costs up to 120 more GPU-minutes on every push.";

/** A repository, its own origin, whose branch "topic" doubles a GPU lane's timeout, with or without running synth. */
export async function projectUnderReview({ synthesized }) {
  const cwd = scratch({ ".gitignore": "node_modules\n", "package.json": "{}", "lanewright.config.ts": config("1h") });
  const { git, commit } = repositoryAt(cwd);
  git("init", "--quiet", "--initial-branch=main");
  git("remote", "add", "origin", cwd);
  await lanewright(["synth"], { cwd });
  commit();
  git("switch", "--quiet", "--create", "topic");
  writeFiles(cwd, { "lanewright.config.ts": config("2h") });
  if (synthesized) await lanewright(["synth"], { cwd });
  commit();
  return cwd;
}
