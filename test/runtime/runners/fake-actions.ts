import { paged, reply } from "../../support/fakes/server";

/**
 * GitHub Actions' runners and queue on a fake GitHub. As on GitHub, a job starts on an idle online runner that has
 * all of its labels, whatever their case, and is in its `group`; `step()` makes that happen and ends the jobs whose time is up.
 */
export function withActions(github) {
  const { clock } = github;
  const state = { runners: [], jobs: [], pulls: new Map(), permissions: new Map(), started: [], overbooked: [] };
  const groups = [
    { id: 1, name: "Default", visible: true },
    { id: 2, name: "gpu", visible: true },
    { id: 3, name: "private", visible: false },
  ];
  const jobLabelsOf = (runner) => runner.labels.filter((label) => label.startsWith("ci-job-"));
  const runnerView = (runner) => ({
    id: runner.id,
    name: runner.name,
    status: runner.online ? "online" : "offline",
    busy: runner.busy && !runner.hidesBusy,
    labels: runner.labels.map((name) => ({ name, type: "custom" })),
  });
  const jobView = (job) => ({
    id: job.id,
    name: job.name,
    status: job.status,
    labels: job.labels,
    created_at: new Date(job.queuedAt).toISOString(),
    runner_name: job.runner?.name ?? "",
  });
  const runnersIn = (request, group) =>
    paged(request, state.runners.filter((runner) => runner.group === group).map(runnerView), "runners");
  const withRunner = (change) => (request) => {
    const isShared = request.path.startsWith("/orgs/");
    const runner = state.runners.find(({ id, group }) => id === Number(request.params.id) && !!group === isShared);
    return (runner && change(runner, request)) || reply(404, { message: "Not Found" });
  };

  github
    .route("GET /repos/:owner/:repo/actions/runners", (request) => runnersIn(request, undefined))
    .route("GET /orgs/:org/actions/runner-groups", (request) => {
      const shown = groups.filter(({ visible }) => visible || !request.query.has("visible_to_repository"));
      return paged(request, shown, "runner_groups");
    })
    .route("GET /orgs/:org/actions/runner-groups/:id/runners", (request) =>
      runnersIn(request, groups[request.params.id - 1].name),
    )
    .route(
      "POST /*scope/actions/runners/:id/labels",
      withRunner((runner, { body }) => {
        const isNew = body.labels.some((label) => !runner.labels.includes(label));
        runner.labels = [...new Set([...runner.labels, ...body.labels])];
        if (jobLabelsOf(runner).length > 1 || (runner.busy && isNew)) state.overbooked.push(runner.name);
        return runnerView(runner);
      }),
    )
    .route(
      "DELETE /*scope/actions/runners/:id/labels/:name",
      withRunner((runner, { params }) => {
        if (!runner.labels.includes(params.name)) return undefined;
        runner.labels = runner.labels.filter((label) => label !== params.name);
        return runnerView(runner);
      }),
    )
    .route("GET /repos/:owner/:repo/actions/runs", (request) => {
      const runs = new Map();
      for (const job of state.jobs.filter(({ status }) => status !== "completed")) {
        if (runs.get(job.run)?.status !== "in_progress")
          runs.set(job.run, { id: job.run, head_sha: `head-${job.run}`, status: job.status });
      }
      const wanted = [...runs.values()].filter(({ status }) => status === request.query.get("status"));
      return paged(request, wanted.reverse(), "workflow_runs");
    })
    .route("GET /repos/:owner/:repo/actions/runs/:id/jobs", (request) =>
      paged(request, state.jobs.filter(({ run }) => run === Number(request.params.id)).map(jobView), "jobs"),
    )
    .route("GET /repos/:owner/:repo/actions/jobs/:id", ({ params }) => jobView(state.jobs[params.id - 1]))
    .route("GET /repos/:owner/:repo/pulls/:number", ({ params }) => ({
      head: { sha: `head-${params.number}` },
      labels: (state.pulls.get(Number(params.number))?.labels ?? []).map((name) => ({ name })),
    }))
    .route("GET /repos/:owner/:repo/issues/:number/events", (request) =>
      paged(request, state.pulls.get(Number(request.params.number))?.events ?? []),
    )
    .route("GET /repos/:owner/:repo/collaborators/:login/permission", ({ params }) => ({
      permission: state.permissions.get(params.login) ?? "read",
    }));

  return Object.assign(state, {
    /** A runner with a `group` belongs to the organization. */
    addRunner(name, labels = ["self-hosted", "gpu"], more = {}) {
      const runner = { id: state.runners.length + 1, name, labels, online: true, busy: false, ...more };
      state.runners.push(runner);
      return runner;
    },
    /** A job of the run, and pull request, numbered `run`. Without a `score` it needs no dispatcher. */
    addJob(name, { score, hardware = ["self-hosted", "gpu"], extra = [], minutes = 10, ...more } = {}) {
      const id = state.jobs.length + 1;
      const own =
        score === undefined ? [] : [`ci-job-${score.toFixed(3)}-${String(id).padStart(32, "a")}`, "ci-attempt-1"];
      const job = { id, run: id, name, score, minutes, status: "queued", queuedAt: clock.now(), ...more };
      state.jobs.push(Object.assign(job, { labels: more.labels ?? [...hardware, ...own, ...extra] }));
      return job;
    },
    label(number, name, login) {
      const pull = state.pulls.get(number) ?? { labels: [], events: [] };
      pull.labels.push(name);
      pull.events.push({ event: "labeled", label: { name }, actor: { login } });
      state.pulls.set(number, pull);
    },
    step() {
      for (const job of state.jobs) {
        if (job.status === "in_progress" && clock.now() >= job.startedAt + job.minutes * 60_000) {
          [job.status, job.runner.busy] = ["completed", false];
        }
      }
      for (const runner of state.runners.filter(({ online, busy, deaf }) => online && !busy && !deaf)) {
        const has = (label) => runner.labels.some((own) => own.toLowerCase() === label.toLowerCase());
        const job = state.jobs.find(
          ({ status, labels, group = runner.group }) =>
            status === "queued" && labels.every(has) && group === runner.group,
        );
        if (!job) continue;
        Object.assign(job, { status: "in_progress", runner, startedAt: clock.now() });
        runner.busy = true;
        state.started.push(job);
      }
    },
  });
}
