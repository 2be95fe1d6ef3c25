import { execa } from "execa";
import { randomUUID } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { AGENT } from "./buildkite-build-agent";
import { launchOf } from "./buildkite-launch";
import { holds, matchesIfChanged, readUpload } from "./buildkite-upload";
import { cleanEnv, scratch } from "./cli";

/**
 * Plays a build of a generated pipeline as Buildkite documents it, and runs each command in a checkout of its own.
 * `build` is { source, branch, tag, message, action, mergeQueue, pullRequest: { id, base, labels, label, fork, draft }, env, changed }.
 * Gives each job's state, queue and log by its key; the cells of Buildkite's own matrix share a key and a log.
 * `skippedAnswer` is what `step get` gives as the state and outcome of a step with `skip`, which Buildkite does not document.
 * With `schedule(step, { run, isCancelled })`, steps run side by side. It decides when and how often each runs, and says if it passed.
 * `retryAtEnd(key)` says whether a failed job is retried once the build has failed, as a person would; the steps that were held back then get their turn.
 * `retry(key, attempt)` says whether one is retried at once. The variable FAKE_BUILDS names a folder of other builds' artifacts, by id.
 */
export async function runBuild(
  root,
  file,
  build = {},
  {
    secrets = {},
    env: agentEnv = {},
    dryRun = false,
    onStart,
    shell,
    skippedAnswer = ["finished", "passed"],
    schedule,
    retry,
    retryAtEnd,
  } = {},
) {
  const state = scratch({ "bin/buildkite-agent": AGENT, annotations: "", fetched: "" });
  for (const folder of ["meta", "steps", "uploads", "artifacts", "retried", "secrets"]) mkdirSync(join(state, folder));
  for (const [name, value] of Object.entries(secrets))
    writeFileSync(join(state, "secrets", Buffer.from(name).toString("hex")), value);
  const { variables, env } = factsOf(build);
  const jobs = {};
  const replays = new Map();
  const record = (key, stepState, outcome) =>
    Object.entries({ state: stepState, outcome }).forEach(([name, text]) =>
      writeFileSync(join(state, "steps", `${key}.${name}`), text),
    );

  async function upload(text, interpolates) {
    const pipeline = readUpload(text, env, interpolates);
    const steps = pipeline.steps.flatMap(
      (step) =>
        step.steps?.map((inner) => ({
          ...inner,
          depends_on: (step.depends_on ?? inner.depends_on) && [step.depends_on ?? [], inner.depends_on ?? []].flat(),
        })) ?? step,
    );
    for (const { key } of steps)
      if (key in jobs || !(jobs[key] = { state: "waiting", log: "" })) throw new Error(`The key ${key} is used twice`);
    const pending = [...steps];
    const running = new Set();
    while (pending.length > 0) {
      const place = pending.findIndex((step) =>
        needsOf(step, steps).every((key) => (jobs[key] ?? fail(`No step has the key ${key}`)).state !== "waiting"),
      );
      if (place < 0 && running.size > 0) {
        await Promise.race(running);
        continue;
      }
      const [step] = pending.splice(place < 0 ? fail("The steps wait for one another") : place, 1);
      replays.set(step.key, (again) => play(again, needsOf(step, steps), pipeline));
      Object.assign(jobs[step.key], { step, queue: (step.agents ?? pipeline.agents)?.queue });
      const played = play(step, needsOf(step, steps), pipeline).then((result) => {
        jobs[step.key].state = result;
        running.delete(played);
      });
      running.add(played);
      if (!schedule) await played;
    }
    await Promise.all(running);
    return steps.map(({ key }) => key);
  }

  async function play(step, needs, pipeline) {
    const blockers = needs.flatMap((key) => [key, ...(jobs[key].uploaded ?? [])]).map((key) => jobs[key].state);
    if (step.if !== undefined && !holds(step.if, variables, env))
      return (record(step.key, "ignored", "neutral"), "skipped");
    // The agent turns an if_changed that does not match into skip.
    if (step.skip || (step.if_changed && !matchesIfChanged(step.if_changed, build.changed ?? [])))
      return (record(step.key, ...skippedAnswer), "skipped");
    if (blockers.includes("blocked") || ((step.block ?? step.input) !== undefined && !build.unblock)) return "blocked";
    if (!step.allow_dependency_failure && blockers.some((one) => one === "failed" || one === "not run"))
      return (record(step.key, "finished", "errored"), "not run");
    const run = async () => ((await runJobs(step, pipeline)) ? 0 : jobs[step.key].exitCode);
    const isCancelled = () => existsSync(join(state, "steps", `${step.key}.cancelled`));
    const passed =
      dryRun ||
      step.command === undefined ||
      (await (schedule?.(step, { run, isCancelled }) ?? runWithRetries(step, pipeline)));
    record(step.key, "finished", passed ? "passed" : step.soft_fail ? "soft_failed" : "hard_failed");
    const uploads = readdirSync(join(state, "uploads"))
      .filter((name) => name.startsWith(`${step.key} `))
      .map((name) => [
        readFileSync(join(state, "uploads", name), "utf8"),
        name.endsWith(".yml"),
        rmSync(join(state, "uploads", name)),
      ]);
    jobs[step.key].uploaded = [];
    for (const [text, interpolates] of uploads) jobs[step.key].uploaded.push(...(await upload(text, interpolates)));
    return passed || step.soft_fail ? "passed" : "failed";
  }

  async function runWithRetries(step, pipeline) {
    for (let attempt = 1; ; attempt++) {
      const before = readdirSync(join(state, "artifacts"));
      const own = attempt === 1 ? step : { ...step, env: { ...step.env, BUILDKITE_RETRY_COUNT: `${attempt - 1}` } };
      if (await runJobs(own, pipeline)) return true;
      if (!retry?.(step.key, attempt)) return false;
      // A download leaves these out unless it asks for them.
      for (const name of readdirSync(join(state, "artifacts")).filter((one) => !before.includes(one)))
        renameSync(join(state, "artifacts", name), join(state, "retried", name));
    }
  }

  async function runJobs(template, pipeline) {
    const cells = Object.entries(template.matrix?.setup ?? {}).reduce(
      (all, [key, values]) => all.flatMap((cell) => values.map((value) => ({ ...cell, [key]: value }))),
      [{}],
    );
    let passed = true;
    for (const [shard, cell] of (template.parallelism
      ? Array.from({ length: template.parallelism })
      : cells
    ).entries()) {
      const step = template.matrix
        ? JSON.parse(JSON.stringify(template).replace(/\{\{matrix\.(\w+)\}\}/g, (_, key) => cell[key]))
        : template;
      const checkout = join(state, randomUUID());
      cpSync(root, checkout, { recursive: true });
      const granted = Object.entries(
        Array.isArray(step.secrets)
          ? Object.fromEntries(step.secrets.map((name) => [name, name]))
          : (step.secrets ?? {}),
      ).map(([variable, name]) => [variable, secrets[name] ?? fail(`No secret ${name}`)]);
      const own = {
        ...cleanEnv,
        ...agentEnv,
        ...pipeline.env,
        ...env,
        ...step.env,
        ...Object.fromEntries(granted),
        FAKE_BUILDKITE: state,
        BUILDKITE_JOB_ID: randomUUID(),
        BUILDKITE_STEP_KEY: step.key,
        FAKE_AGENT_GPUS: agentEnv.NVIDIA_VISIBLE_DEVICES,
        ...(step.parallelism && {
          BUILDKITE_PARALLEL_JOB: `${shard}`,
          BUILDKITE_PARALLEL_JOB_COUNT: `${step.parallelism}`,
        }),
      };
      own.PATH = join(state, "bin") + delimiter + own.PATH;
      const fromBuildkite = { ...pipeline.env, ...env, ...step.env };
      const hostOnly = ["HOME", "USER", ...granted.map(([variable]) => variable)];
      const launch = await launchOf(step, { env: own, fromBuildkite, hostOnly, checkout, shell });
      const job = execa(launch.program, launch.args, {
        cwd: checkout,
        env: launch.env,
        extendEnv: false,
        all: true,
        reject: false,
        stdin: "ignore",
        detached: true,
        stripFinalNewline: false,
      });
      // The agent cancels a job by signalling its process group.
      const [{ exitCode, all }] = await Promise.all([
        job,
        onStart?.(step.key, {
          cancel: () => process.kill(-job.pid, "SIGTERM"),
          kill: () => process.kill(-job.pid, "SIGKILL"),
        }),
      ]);
      Object.assign(jobs[step.key], { exitCode, checkout, groups: launch.groups, log: jobs[step.key].log + all });
      passed &&= exitCode === 0;
    }
    return passed;
  }

  await upload(readFileSync(join(root, file), "utf8"), true);
  const keysIn = (...states) => Object.keys(jobs).filter((key) => states.includes(jobs[key].state));
  const retried = keysIn("failed").filter((key) => retryAtEnd?.(key));
  for (const key of retried.length > 0 ? [...retried, ...keysIn("not run")] : []) {
    const { step } = jobs[key];
    const again = retried.includes(key) ? { ...step, env: { ...step.env, BUILDKITE_RETRY_COUNT: "1" } } : step;
    jobs[key].state = await replays.get(key)(again);
  }
  return {
    jobs,
    ran: keysIn("passed", "failed"),
    failed: keysIn("failed"),
    log: Object.entries(jobs)
      .map(([key, job]) => `== ${key}: ${job.state}\n${job.log}`)
      .join("\n"),
    fetchedSecrets: readFileSync(join(state, "fetched"), "utf8").split("\n").filter(Boolean),
    annotations: readFileSync(join(state, "annotations"), "utf8"),
    metaData: Object.fromEntries(
      readdirSync(join(state, "meta")).map((name) => [
        Buffer.from(name, "hex").toString(),
        readFileSync(join(state, "meta", name), "utf8"),
      ]),
    ),
    artifactFolder: join(state, "artifacts"),
    artifacts: readdirSync(join(state, "artifacts"), { recursive: true }),
  };
}

/** A step that names no dependency waits for the wait or block step above it, and such a step for all above it. */
function needsOf(step, steps) {
  const named = [step.depends_on ?? []].flat().map((entry) => entry.step ?? entry);
  if (step.depends_on !== undefined) return named;
  const above = steps.slice(0, steps.indexOf(step));
  const isBarrier = (one) => "wait" in one || "block" in one;
  return (isBarrier(step) ? above : above.filter(isBarrier).slice(-1)).map(({ key }) => key);
}

function factsOf({
  source = "webhook",
  branch = "main",
  tag,
  message = "A change",
  action,
  mergeQueue,
  pullRequest: pull,
  env = {},
}) {
  const repository = "git@github.com:acme/models.git";
  const variables = {
    "build.source": source,
    "build.source_action": action,
    "build.branch": branch,
    "build.tag": tag,
    "build.message": message,
    "build.merge_queue.base_branch": mergeQueue,
    ...(pull && {
      "build.pull_request.id": String(pull.id ?? 7),
      "build.pull_request.base_branch": pull.base ?? "main",
      "build.pull_request.labels": pull.labels ?? [],
      "build.pull_request.label": pull.label,
      "build.pull_request.draft": pull.draft ?? false,
      "build.pull_request.repository.fork": pull.fork ?? false,
    }),
  };
  const own = {
    BUILDKITE: "true",
    BUILDKITE_AGENT_META_DATA_QUEUE: "uploads",
    BUILDKITE_SOURCE: source,
    BUILDKITE_BRANCH: branch,
    BUILDKITE_TAG: tag ?? "",
    BUILDKITE_MESSAGE: message,
    BUILDKITE_COMMIT: "c".repeat(40),
    BUILDKITE_BUILD_ID: "0198a3b0-0000-4000-8000-000000000001",
    BUILDKITE_BUILD_NUMBER: "12",
    BUILDKITE_RETRY_COUNT: "0",
    BUILDKITE_ORGANIZATION_SLUG: "acme",
    BUILDKITE_PIPELINE_SLUG: "models",
    BUILDKITE_PIPELINE_DEFAULT_BRANCH: "main",
    BUILDKITE_COMPUTE_TYPE: "self-hosted",
    BUILDKITE_REPO: repository,
    BUILDKITE_GITHUB_ACTION: action ?? "",
    BUILDKITE_MERGE_QUEUE_BASE_BRANCH: mergeQueue ?? "",
    BUILDKITE_PULL_REQUEST: variables["build.pull_request.id"] ?? "false",
    BUILDKITE_PULL_REQUEST_BASE_BRANCH: variables["build.pull_request.base_branch"] ?? "",
    BUILDKITE_PULL_REQUEST_LABELS: pull?.labels?.join(",") ?? "",
    BUILDKITE_PULL_REQUEST_REPO: pull ? `https://github.com/${pull.fork ? "outsider" : "acme"}/models.git` : "",
    ...(pull?.draft && { BUILDKITE_PULL_REQUEST_DRAFT: "true" }),
  };
  return { variables, env: { ...own, ...env } };
}

function fail(message) {
  throw new Error(message);
}
