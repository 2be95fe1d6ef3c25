import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { allGreen, manual, pipeline, pullRequest, push, runner, sh, testLane } from "lanewright";
import { remoteActions } from "./act";
import { scratch } from "./cli";
import { projectWith } from "./project";

/**
 * A project whose test lane "kernels" runs each of `scripts` as `tests/NAME.sh`.
 * A script notes that it ran, and finds a folder that outlasts its job in $STATE. `takeRuns()` gives the notes since the last call.
 */
export function shellSuite(scripts, options = {}, files = {}) {
  const state = scratch();
  const tests = Object.entries(scripts).map(([name, code]) => [
    `tests/${name}.sh`,
    `basename "$0" .sh >> "$STATE/runs"\n${code}\n`,
  ]);
  const lane = testLane("kernels", {
    runsOn: runner.selfHosted("box"),
    suite: { each: "tests/*.sh", run: sh`bash` },
    ...options,
    env: { STATE: state, ...options.env },
  });
  const root = projectWith(pipelineOf(lane), { ...Object.fromEntries(tests), ...files });
  const notes = join(state, "runs");
  const takeRuns = () => {
    const runs = existsSync(notes) ? readFileSync(notes, "utf8").trim().split("\n").sort() : [];
    rmSync(notes, { force: true });
    return runs;
  };
  return { root, state, takeRuns };
}

export function pipelineOf(...lanes) {
  const on = [push({ branches: ["main"] }), pullRequest(), manual()];
  return pipeline("ci", { on, lanes: [lanes, allGreen()], targets: ["github", "buildkite"] });
}

/** A script that fails the first `times` that it runs, whichever job that is in. */
export const failing = (times) =>
  `echo >> "$STATE/$(basename "$0").count"; [ "$(wc -l < "$STATE/$(basename "$0").count")" -gt ${times} ] || { echo "not yet"; exit 3; }`;

/** What the artifact and cache actions do with one file, in bash. $STORE stands for the service. */
const SERVICES = {
  "actions/upload-artifact": 'cp "$FILE" "$STORE/artifact.$NAME"',
  "actions/download-artifact":
    'mkdir -p "$FILE"; cd "$STORE"; shopt -s nullglob; for one in $(eval echo "artifact.$PATTERN"); do cp "$one" "$FILE/${one#artifact.}"; done',
  "actions/cache/save": 'cp "$FILE" "$STORE/cache"',
  "actions/cache/restore": 'if [ -e "$STORE/cache" ]; then cp "$STORE/cache" "$FILE"; fi',
};

/** Those actions for act, as the project's ci.yml uses them. The run must set $STORE. */
export function storeStubsForAct(root) {
  const inputs = '{NAME: "${{ inputs.name }}", PATTERN: "${{ inputs.pattern }}", FILE: "${{ inputs.path }}"}';
  const stubOf = (uses) => `- shell: bash\n  env: ${inputs}\n  run: '${SERVICES[uses.split("@")[0]]}'`;
  return Object.fromEntries(remoteActions(root, "ci.yml").map((uses) => [uses, stubOf(uses)]));
}

/** Those actions for GitHub's runner, with the folder `store` as the service. */
export function storeStubs(store) {
  const asAction = (script) => `
    const { INPUT_NAME: NAME, INPUT_PATTERN: PATTERN, INPUT_PATH: FILE } = process.env;
    const env = { ...process.env, NAME, PATTERN, FILE, STORE: ${JSON.stringify(store)} };
    require("node:child_process").execFileSync("bash", ["-ec", ${JSON.stringify(script)}], { env });`;
  return Object.fromEntries(Object.entries(SERVICES).map(([name, script]) => [name, asAction(script)]));
}
