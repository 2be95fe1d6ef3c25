import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { lanewright, scratch, writeFiles } from "../../../support/cli";
import { fakeBuildkiteAgent } from "../../../support/fakes/buildkite-agent";

export const eventually = (read) => expect.poll(read, { timeout: 45_000, interval: 100 });

/** What every live process was started with, one a line. */
export function commandLines() {
  const read = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
    } catch {
      return "";
    }
  };
  return readdirSync("/proc").filter(Number).map(read).join("\n");
}

export const leg = (command, more = {}) => ({ command, duration: "5m", ...more });
export const cleanResult = { file: "state.json", outcome: { field: "reason", pass: ["done"] } };
export const writeResult = (value, file = "state.json") => `echo '${JSON.stringify(value)}' >"$LEG_DIR/${file}"`;

/** The verdicts of a `--format json` run, as "state at layer". */
export function verdicts(result) {
  expect(result.stdout || result.stderr).toMatch(/^\{/);
  const legs = Object.entries(JSON.parse(result.stdout).legs);
  return Object.fromEntries(legs.map(([id, { state, layer }]) => [id, `${state} at ${layer}`]));
}

/** A spec in a folder of its own, and `gate(args, env)` to run commands on it. What they leave running is stopped. */
export function gateIn(spec, { env = {}, root = scratch() } = {}) {
  const timing = { poll: "100ms", settle: "3s", ...spec.timing };
  const write = (changes = {}) =>
    writeFiles(root, {
      "gate.json": JSON.stringify({ version: 1, name: "e2e", resubmits: 0, ...spec, timing, ...changes }),
    });
  write();
  const locks = scratch();
  const start = (args, more) =>
    lanewright(["gate", ...args, "--spec", join(root, "gate.json")], {
      cwd: root,
      env: { XDG_STATE_HOME: join(root, "state"), LANEWRIGHT_GATE_LOCKS: locks, ...env, ...more },
    });
  const gate = (args, more = {}) => {
    const child = start(args, more);
    const mayHaveLeftWork = () => args[0] === "dispatch" || (args[0] === "run" && child.exitCode === null);
    onTestFinished(async () => void (mayHaveLeftWork() && (await start(["stop"], { ...more, GITHUB_TOKEN: "" }))));
    return child;
  };
  return { root, gate, write };
}

/** Variables under which the gate and its wrappers read a time of day that `step(seconds)` moves. */
export function steppableClock() {
  const folder = scratch({ offset: "0" });
  const offset = join(folder, "offset");
  writeFiles(folder, {
    "clock.cjs": `const { now } = Date; Date.now = () => now() + 1000 * Number(require("fs").readFileSync("${offset}", "utf8"));`,
    "bin/date": `#!/bin/sh\n[ "$*" = +%s ] || exec /bin/date "$@"\necho $(($(/bin/date +%s) + $(cat ${offset})))`,
  });
  return {
    env: { NODE_OPTIONS: `--require ${folder}/clock.cjs`, PATH: `${folder}/bin:${process.env.PATH}` },
    step(seconds) {
      writeFileSync(`${offset}.next`, String(seconds));
      renameSync(`${offset}.next`, offset);
    },
  };
}

/** A leg that works until `finish()`, and says when it has `begun()`. */
export function heldLeg(more = {}) {
  const folder = scratch();
  return {
    leg: leg(`echo $$ >${folder}/begun; until [ -e ${folder}/over ]; do sleep 0.1; done`, more),
    begun: () => eventually(() => readdirSync(folder)).toContain("begun"),
    finish: () => writeFileSync(join(folder, "over"), ""),
  };
}

export const HEAD = "a".repeat(40);

/** The variables of a GitHub job on a pull request. */
export function githubJob({
  run = 70,
  attempt = 1,
  pull = 7,
  head = HEAD,
  base = undefined,
  from = "acme/trainer",
  merge = "f".repeat(40),
  ref = undefined,
  event = pull ? "pull_request" : "workflow_dispatch",
} = {}) {
  const pull_request = {
    number: pull,
    head: { sha: head, repo: { full_name: from } },
    base: { ref: "main", sha: base },
  };
  const payload = { repository: { default_branch: "main" }, ...(pull && { pull_request }) };
  const temp = scratch({ "event.json": JSON.stringify(payload), output: "", summary: "" });
  return {
    GITHUB_ACTIONS: "true",
    GITHUB_REPOSITORY: "acme/trainer",
    GITHUB_WORKFLOW: "gate",
    GITHUB_JOB: "run",
    GITHUB_RUN_ID: String(run),
    GITHUB_RUN_ATTEMPT: String(attempt),
    GITHUB_EVENT_NAME: event,
    GITHUB_REF: ref,
    GITHUB_EVENT_PATH: join(temp, "event.json"),
    GITHUB_SHA: pull ? merge : head,
    GITHUB_OUTPUT: join(temp, "output"),
    GITHUB_STEP_SUMMARY: join(temp, "summary"),
    RUNNER_TEMP: temp,
  };
}

/** The variables of a Buildkite job, and the agent that it talks to. */
export function buildkiteJob(number, pull = false) {
  const agent = fakeBuildkiteAgent();
  const env = {
    ...agent.env,
    BUILDKITE_ORGANIZATION_SLUG: "acme",
    BUILDKITE_PIPELINE_SLUG: "gate",
    BUILDKITE_BUILD_NUMBER: String(number),
    BUILDKITE_REPO: "git@github.com:acme/trainer.git",
    BUILDKITE_BUILD_URL: `https://buildkite.com/acme/gate/builds/${number}`,
    BUILDKITE_PULL_REQUEST: String(pull),
    BUILDKITE_COMMIT: HEAD,
    BUILDKITE_BRANCH: `branch-${number}`,
  };
  return { agent, env };
}
