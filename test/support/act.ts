import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { cleanEnv, scratch } from "./cli";

/**
 * Runs a repository's workflows under act, on this machine and offline.
 * `labels` are the runner labels that exist, and `stubs` maps "owner/name@ref" to a composite action's steps as YAML.
 * Those steps can read the inputs name, path and pattern.
 * Gives act's exit status, its whole log, and each job's result and printed lines by job id.
 */
export async function act(
  root,
  event,
  {
    payload = {},
    labels = [],
    vars = {},
    secrets = {},
    env = {},
    inputs = {},
    stubs = {},
    workflow,
    args = [],
    onStart,
  } = {},
) {
  const state = scratch({
    "event.json": JSON.stringify(payload),
    ...workflowsForAct(root),
    ...Object.fromEntries(
      Object.entries(stubs).map(([uses, steps]) => [
        join(stubFolder(uses), uses.split("@")[0].split("/").slice(2).join("/"), "action.yml"),
        `name: stub\ndescription: stub\ninputs: {name: {}, path: {}, pattern: {}}\nruns:\n  using: composite\n  steps:\n${steps.replace(/^/gm, "    ")}\n`,
      ]),
    ),
  });
  const pairs = (flag, values) =>
    Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [flag, `${name}=${value}`]));
  const running = execa(
    "act",
    [
      event,
      ...[
        "--json",
        "--eventpath",
        join(state, "event.json"),
        "--container-daemon-socket",
        "-",
        "--action-offline-mode",
        "--no-cache-server",
      ],
      ...["--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"],
      ...["ubuntu-latest", "ubuntu-24.04", ...labels].flatMap((label) => ["--platform", `${label}=-self-hosted`]),
      ...pairs("--var", vars),
      ...pairs("--secret", { GITHUB_TOKEN: "fake-token", ...secrets }),
      // Nothing may reach the real API, so without a fake the address leads nowhere.
      ...pairs("--env", { GITHUB_API_URL: "http://127.0.0.1:9", ...env }),
      ...pairs("--input", inputs),
      ...Object.keys(stubs).flatMap((uses) => [
        "--local-repository",
        `${repositoryOf(uses)}=${join(state, stubFolder(uses))}`,
      ]),
      ...["--workflows", join(state, "workflows", workflow ?? "")],
      ...args,
    ],
    {
      cwd: root,
      all: true,
      reject: false,
      stdin: "ignore",
      extendEnv: false,
      env: {
        ...cleanEnv,
        ACT_DISABLE_VERSION_CHECK: "1",
        XDG_CACHE_HOME: join(state, "cache"),
        XDG_CONFIG_HOME: join(state, "config"),
      },
    },
  );
  const [{ exitCode, all, code }] = await Promise.all([running, onStart?.({ cancel: () => running.kill("SIGINT") })]);
  if (code === "ENOENT") throw new Error('act is not installed. Run "npm run test:engines".');
  const entries = all.split("\n").flatMap((line) => (line.startsWith("{") ? [JSON.parse(line)] : [{ msg: line }]));
  const jobs = {};
  for (const { jobID, jobResult, raw_output: isOutput, msg } of entries.filter((entry) => entry.jobID)) {
    const job = (jobs[jobID] ??= { result: undefined, lines: [] });
    if (jobResult && job.result !== "failure") job.result = jobResult;
    if (isOutput) job.lines.push(msg.replace(/\r?\n$/, ""));
  }
  return { exitCode, jobs, log: entries.map(({ jobID, msg }) => `[${jobID ?? ""}] ${msg.trimEnd()}`).join("\n") };
}

/** The result of each job that ran, by its id. */
export const results = ({ jobs }) =>
  Object.fromEntries(Object.entries(jobs).flatMap(([id, { result }]) => (result ? [[id, result]] : [])));

/** The payload for pull request 7 of acme/models, from "topic" into "main". `base` and `head` are their commits. */
export const pullRequestEvent = ({ action = "opened", fork = false, base, head, ...more } = {}) => ({
  action,
  pull_request: {
    number: 7,
    base: { ref: "main", sha: base },
    head: { ref: "topic", sha: head, repo: { full_name: fork ? "outsider/models" : "acme/models" } },
    ...more,
  },
});

/** The `action`, `base` and `head` of a push to a pull request, for a test that needs no real commits. */
export const NEW_PUSH = { action: "synchronize", base: "a".repeat(40), head: "b".repeat(40) };

/** An action may lie in a folder of its repository, as actions/cache/save does. */
const repositoryOf = (uses) => uses.replace(/^([^/]+\/[^/@]+)[^@]*/, "$1");
const stubFolder = (uses) => `stub-${repositoryOf(uses).replace(/\W/g, "-")}`;

/** act refuses GitHub's `queue: max`. It has no waiting runs to queue, so its copies do without that line. */
function workflowsForAct(root) {
  const folder = join(root, ".github/workflows");
  return Object.fromEntries(
    readdirSync(folder).map((name) => [
      `workflows/${name}`,
      readFileSync(join(folder, name), "utf8").replace(/^ +queue: max\n/gm, ""),
    ]),
  );
}

/** The `owner/name@ref` of each remote action in a generated workflow but checkout, which act has its own stand-in for. */
export function remoteActions(root, workflow) {
  const text = readFileSync(join(root, ".github/workflows", workflow), "utf8");
  return [...new Set(text.match(/(?<=uses: )(?!actions\/checkout@)[\w-]+\/\S+@\S+/g))];
}
