import {
  allGreen,
  ciCommands,
  lane,
  pipeline,
  pullRequest as onPullRequest,
  push,
  runner,
  sh,
  supersede,
} from "lanewright";
import { renderFiles } from "lanewright/testing";
import { expect } from "vitest";
import { parse } from "yaml";
import { run as changesCommand } from "../../../src/runtime/changes/command";
import { FORK_TOKEN, withWorkflowRuns } from "../../support/fakes/workflow-runs";
import { evaluateCondition, evaluateValue } from "../../support/github-expressions";
import { specOf } from "../../support/specs";
import { pullRequest } from "./harness";
import { invoke, outcomeOf } from "./invoke";

export const hosted = runner.hosted("ubuntu-24.04");
export const gpu = runner.gpu("h100", { vendor: "nvidia", gpus: 1 });
export const work = (id, runsOn, options = {}) => lane(id, { runsOn, steps: [sh`make`], ...options });

/** `lint` and `build` are cheap. `kernels` needs `build`. */
export function gpuTests(more = []) {
  const build = work("build", hosted);
  return pipeline("gpu-tests", {
    on: [onPullRequest(), push({ branches: ["main"] })],
    concurrency: supersede(),
    lanes: [
      work("lint", hosted),
      build,
      work("kernels", gpu, { needs: [build] }),
      work("models", gpu),
      ...more,
      allGreen(),
    ],
  });
}

/** The generated workflow and specs of a pipeline that "/ci" commands. */
export function generate(tests = gpuTests(), prefix = {}, options = {}) {
  const made = ciCommands({ prefixes: { "/ci": { pipeline: tests, ...prefix } }, notice: false, ...options });
  const files = Object.assign({}, ...made.map((each) => renderFiles(each)));
  return {
    workflow: parse(files[".github/workflows/gpu-tests.yml"]),
    botSpec: specOf(files, "ci-commands/commands"),
    changesSpec: specOf(files, "gpu-tests/changes"),
  };
}

export const usual = generate();

/**
 * The pull request of harness.ts, with GitHub Actions around it. `play` runs an attempt of the generated workflow:
 * GitHub's own library decides each `if`, the first job runs for real, and the lanes named in `failing` fail.
 */
export async function pullRequestOnActions({ generated = usual, ...serving } = {}) {
  const pr = await pullRequest(serving);
  const actions = withWorkflowRuns(pr);
  const { workflow, botSpec, changesSpec } = generated;
  const botEnv = { ...pr.env, ACTIONS_TOKEN: pr.env.GITHUB_TOKEN };
  const replies = () => (pr.world.comments[42] ?? []).filter(({ body }) => outcomeOf(body));
  /** Each job that took a GPU runner: {lane, commit, run, attempt, env}. */
  const gpuJobs = [];

  function trigger(action, { label = undefined, ...options } = {}) {
    const { head, ...rest } = structuredClone(pr.pull);
    const repo = { full_name: new URL(head.repo.clone_url).pathname.slice(1, -".git".length) };
    const payload = { action, label: label && { name: label }, pull_request: { ...rest, head: { ...head, repo } } };
    const group = evaluateValue(workflow.concurrency.group, contextsOf({ payload, id: actions.runs.length }));
    return actions.add({ file: "gpu-tests.yml", event: "pull_request", pull: pr.pull, payload, group, ...options });
  }
  const testRuns = () => actions.runs.filter(({ event }) => event === "pull_request");
  const contextsOf = ({ payload, id }) => ({
    github: { event_name: "pull_request", event: payload, repository: "acme/engine", run_id: id },
    vars: {},
  });

  async function play(run = testRuns().at(-1), { failing = [] } = {}) {
    const number = run.attempts.length;
    const attempt = run.attempts.at(-1);
    if (attempt.status !== "queued") throw new Error(`Run ${run.id} has no attempt that waits to start.`);
    attempt.status = "in_progress";
    const needs = {};
    const repeated = new Set();
    for (const [id, job] of Object.entries(workflow.jobs)) {
      const before = [job.needs ?? []].flat();
      const earlier = attempt.mode === "failed" && run.attempts.at(-2).needs?.[id];
      const isKept =
        earlier && ["success", "skipped"].includes(earlier.result) && !before.some((need) => repeated.has(need));
      if (isKept) needs[id] = earlier;
      else {
        repeated.add(id);
        const scope = { ...contextsOf(run), needs: Object.fromEntries(before.map((need) => [need, needs[need]])) };
        const results = before.map((need) => needs[need].result);
        const status = {
          success: results.every((result) => result === "success"),
          failure: results.includes("failure"),
        };
        needs[id] = evaluateCondition(job.if, scope, status)
          ? await runJob({ id, job, scope, run, number, failing })
          : { result: "skipped", outputs: {} };
      }
      // It may have been cancelled meanwhile.
      if (attempt.status === "completed") return attempt;
    }
    attempt.needs = needs;
    actions.finish(
      run,
      Object.entries(needs).map(([name, { result }]) => ({ name, conclusion: result })),
    );
    return attempt;
  }

  async function runJob({ id, job, scope, run, number, failing }) {
    if (id === "changes") {
      const env = { ...pr.env, GITHUB_TOKEN: FORK_TOKEN, GITHUB_RUN_ID: `${run.id}`, GITHUB_RUN_ATTEMPT: `${number}` };
      const { exit, outputs } = await invoke({
        command: changesCommand,
        spec: changesSpec,
        name: "pull_request",
        event: run.payload,
        env,
        clock: pr.clock,
      });
      const steps = { paths: { outputs } };
      const declared = Object.entries(job.outputs).map(([name, value]) => [
        name,
        evaluateValue(value, { steps }) ?? "",
      ]);
      return { result: exit === 0 ? "success" : "failure", outputs: Object.fromEntries(declared) };
    }
    if (id === "all-green") {
      const read = (name) => {
        const step = job.steps.find(({ env }) => env?.[name]);
        return step && evaluateCondition(step.if, scope) ? evaluateValue(step.env[name], scope) : "";
      };
      const lacksApproval = job.steps.some(
        (step) => step.name === "Fail for want of approval" && evaluateCondition(step.if, scope),
      );
      const passes = !lacksApproval && read("WAITING") === "" && !/: (failure|cancelled)$/m.test(read("RESULTS"));
      return { result: passes ? "success" : "failure", outputs: {}, waiting: read("WAITING").trim() };
    }
    const env = Object.fromEntries(
      Object.entries(job.env ?? {}).map(([name, value]) => [name, evaluateValue(value, scope)]),
    );
    if (JSON.stringify(job["runs-on"]).includes("h100"))
      gpuJobs.push({ lane: id, commit: run.head_sha, run: run.id, attempt: number, env });
    // Any lane may be one that plans a matrix.
    return { result: failing.includes(id) ? "failure" : "success", outputs: { shards: '[{"shard":1}]' }, env };
  }

  /** The bot's run for each comment's event. */
  const botRuns = new Map();

  /** Runs the bot's job for a comment, or runs it again. With `dies`, its runner is lost before the step that seals. */
  async function deliver(event, { dies = false } = {}) {
    const before = replies().length;
    const requestsBefore = pr.github.requests.length;
    const own = botRuns.get(event) ?? actions.add({ file: "ci-commands.yml", event: "issue_comment" });
    botRuns.set(event, own);
    if (actions.hasEnded(own)) own.attempts.push({ conclusion: null, jobs: [] });
    own.attempts.at(-1).status = "in_progress";
    const env = { ...botEnv, GITHUB_RUN_ID: `${own.id}`, GITHUB_RUN_ATTEMPT: `${own.attempts.length}` };
    const { exit, outputs, log } = await invoke({ spec: botSpec, name: "issue_comment", event, env, clock: pr.clock });
    const steps = outputs.seal && !dies ? [{ name: `Seal record ${outputs.seal}` }] : [];
    actions.finish(own, [{ name: "command", conclusion: exit === 0 ? "success" : "failure", steps }]);
    const texts = replies()
      .slice(before)
      .map(({ body }) => body);
    return {
      exit,
      log,
      event,
      own,
      text: texts.at(-1),
      outcome: outcomeOf(texts.at(-1)),
      requests: pr.github.requests.length - requestsBefore,
    };
  }

  /** Runs the workflow that wakes commands if it is enabled: on its schedule, or for the end of the run `ended`. */
  async function tick(ended = undefined) {
    if (actions.disabled.has("ci-commands-resume.yml")) return undefined;
    const workflow_run = ended && { event: ended.event, conclusion: "failure", head_sha: ended.head_sha };
    const [name, event] = ended ? ["workflow_run", { action: "completed", workflow_run }] : ["schedule", {}];
    return (await invoke({ spec: botSpec, name, event, env: botEnv, clock: pr.clock })).exit;
  }
  /** The events of the comments whose jobs have been started again. */
  const woken = () => [...botRuns].flatMap(([event, own]) => (own.attempts.at(-1).status === "queued" ? event : []));

  return {
    ...pr,
    actions,
    gpuJobs,
    testRuns,
    trigger,
    play,
    deliver,
    tick,
    woken,
    /** A tick, and the replies of the jobs that it starts. */
    async wake(ended = undefined) {
      await tick(ended);
      const results = [];
      for (const event of woken()) results.push(await deliver(event));
      return results;
    },
    say: (body, login) => deliver(pr.write(body, login)),
    push(sha) {
      pr.push(sha);
      return trigger("synchronize");
    },
    /** The required check of the head's newest run. */
    check() {
      const run = testRuns().findLast(({ head_sha }) => head_sha === pr.pull.head.sha);
      return run?.attempts.at(-1).jobs.find(({ name }) => name === "all-green")?.conclusion;
    },
    /** The GPU lanes that have run since this was last asked. */
    takeGpuLanes: () => gpuJobs.splice(0).map((job) => job.lane),
  };
}

/** A fork's pull request whose first run has ended, with its GPU lanes held. */
export async function held(generated = usual, serving = {}) {
  const pr = await pullRequestOnActions({ generated, ...serving });
  pr.trigger("opened");
  await pr.play();
  return pr;
}

/** Gives a command that starts an attempt, and plays that. */
export async function command(pr, text, { by = "wren", failing = [] } = {}) {
  const reply = await pr.say(text, by);
  expect(reply.outcome, reply.text).toMatch(/^(triggered|retried)/);
  await pr.play(
    pr.testRuns().findLast((run) => !pr.actions.hasEnded(run)),
    { failing },
  );
  return reply;
}

export const attempts = (pr) => pr.testRuns().map((run) => run.attempts.length);
