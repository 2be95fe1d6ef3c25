import { addressOf } from "../../../../src/runtime/bot/actions/records";
import { fakeClock } from "../../../support/fakes/clock";
import { BOT } from "../../../support/fakes/pull-requests";
import { withWorkflowRuns } from "../../../support/fakes/workflow-runs";
import { serveWorld } from "../../../support/fakes/world";
import { invoke, outcomeOf } from "../invoke";
import { vllmSpec } from "./play";

/** GitHub's route for each of Buildkite's. */
const ROUTES = {
  "create-build": "rerun",
  "retry-jobs": "rerun-failed",
  "cancel-build": "cancel-run",
  "list-builds": "list-runs",
  "list-jobs": "list-run-jobs",
};
const CONCLUSIONS = {
  passed: "success",
  failed: "failure",
  timed_out: "timed_out",
  expired: "failure",
  canceled: "cancelled",
  waiting_failed: "skipped",
  broken: "skipped",
};

/** Plays a scenario with GitHub Actions in Buildkite's place. Its writes come back under Buildkite's names. */
export async function playOnActions({ event_name, event, env, world }, commandTime) {
  const clock = fakeClock({ start: commandTime + 30_000 });
  const tokens = { github: env.GH_TOKEN, updater: env.GH_BRANCH_UPDATE_TOKEN };
  const translated = {
    ...world,
    errors: world.errors?.map((error) => ({ ...error, route: ROUTES[error.route] ?? error.route })),
    changes: world.changes?.map((change) => ({ ...change, after: ROUTES[change.after] ?? change.after })),
  };
  const served = await serveWorld(translated, { clock, commandTime, tokens });
  try {
    const actions = withWorkflowRuns(served);
    const { organization: _organization, prefixes, ...spec } = vllmSpec(env);
    const commanded = Object.entries(prefixes).map(([prefix, { pipeline, ...rules }]) => {
      const lanes = addRuns(served.world, actions, prefix, pipeline, event.comment?.id);
      const workflow = { file: `${pipeline}.yml`, firstJob: "changes", checks: ["all-green"], exempt: {} };
      return [prefix, { ...rules, workflow, lanes }];
    });
    const variables = {
      ...served.env,
      GITHUB_REPOSITORY: env.GITHUB_REPOSITORY,
      GITHUB_TOKEN: tokens.github,
      ACTIONS_TOKEN: tokens.github,
      GITHUB_RUN_ID: "1",
      GITHUB_RUN_ATTEMPT: isRepeated(world, event) ? "2" : "1",
      TRUSTED_USERS: env.CI_TRUSTED_USERS,
    };
    const { exit } = await invoke({
      spec: {
        ...spec,
        resume: { bot: "bot.yml", waker: "resume.yml", label: "waiting" },
        prefixes: Object.fromEntries(commanded),
      },
      name: event_name,
      event,
      env: variables,
      clock,
    });
    return { exit, writes: served.calls.flatMap(asWrite) };
  } finally {
    await served.close();
  }
}

function isRepeated({ builds = {} }, { comment }) {
  return Object.values(builds)
    .flat()
    .some(({ meta_data }) => meta_data?.["github-comment-id"] === `${comment?.id}`);
}

/** Each build becomes a command's attempt, and each head gets the held run that its push would have started. */
function addRuns(world, actions, prefix, slug, commentId) {
  const file = `${slug}.yml`;
  const lanes = new Set();
  const runOf = (pull, sha) => {
    const known = actions.runs.find((run) => run.path.endsWith(`/${file}`) && run.head_sha === sha);
    if (known) return known;
    const run = actions.add({ file, event: "pull_request", pull: { ...pull, head: { ...pull.head, sha } } });
    actions.finish(run, [{ name: "all-green", conclusion: "failure" }]);
    return run;
  };
  for (const build of (world.builds[slug] ?? []).toSorted((a, b) => a.number - b.number)) {
    const pull = world.pulls[build.pull_request?.id ?? build.meta_data?.["github-pr-number"]];
    if (!pull) continue;
    const run = runOf(pull, build.commit);
    const after = run.attempts.at(-1).conclusion ?? undefined;
    const jobs = (world.jobs[`${slug}/${build.number}`] ?? [])
      .filter(({ type, retried, soft_failed }) => type === "script" && !retried && !soft_failed)
      .map(({ step_key: name, state }) => ({
        name: name ?? "unnamed",
        status: "completed",
        conclusion: CONCLUSIONS[state] ?? null,
      }));
    for (const { name } of jobs) lanes.add(name);
    const conclusion = CONCLUSIONS[build.state] ?? null;
    run.attempts.push({ status: conclusion ? "completed" : "in_progress", conclusion, jobs });
    const comment = build.meta_data?.["github-comment-id"] === `${commentId}` ? commentId : build.number + 1e6;
    const attempt = run.attempts.length;
    const record = {
      version: 1,
      verb: "run",
      comment,
      pull: pull.number,
      commit: build.commit,
      run: run.id,
      attempt,
      after,
      by: [1, 1],
    };
    const status = {
      context: `${prefix} command`,
      creator: { login: BOT },
      target_url: addressOf(record, run.html_url),
    };
    (actions.statuses[build.commit] ??= []).unshift(status);
  }
  for (const pull of Object.values(world.pulls))
    for (const sha of [pull.head.sha, world.update_branch?.set?.head?.sha].filter(Boolean)) runOf(pull, sha);
  return [...lanes].map((id) => ({ id, waits: true }));
}

function asWrite({ route, body }) {
  if (route === "add-reaction") return body.content;
  if (route === "add-comment") return outcomeOf(body.body);
  if (route === "update-branch") return route;
  return Object.keys(ROUTES).filter((name) => ROUTES[name] === route && !name.startsWith("list-"));
}
