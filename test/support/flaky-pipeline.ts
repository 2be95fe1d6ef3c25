import { allGreen, checkout, lane, pipeline, push, runner, sh } from "lanewright";

const flaky = sh`
  echo "attempt $LANEWRIGHT_ATTEMPT in $(basename "$PWD")"
  if [ "$LANEWRIGHT_ATTEMPT" = 1 ]; then echo "connection reset (by peer)"; exit 1; fi
  echo "answer=42" >> "$GITHUB_OUTPUT"
`.with({ name: "Flaky", workingDirectory: "src", outputs: ["answer"] });

/** Its step passes on the second attempt. The repository needs a folder `src`. */
export const flakyPipeline = pipeline("flaky", {
  on: [push()],
  targets: ["github", "buildkite"],
  cost: true,
  lanes: [
    lane("test", {
      runsOn: runner.hosted("ubuntu-24.04"),
      retry: { lostRunner: true, patterns: ["reset (by peer)"] },
      steps: [checkout(), flaky, sh`echo "got ${flaky.outputs.answer}"`.with({ retry: false })],
    }),
    allGreen(),
  ],
});
