import { cursorPaged, paged, reply } from "./server";

const BUILDS = "/v2/organizations/:organization/pipelines/:slug/builds";

/** Buildkite's endpoints for builds and jobs, over a world (see world.ts). `on(name, pattern, handler)` adds a route. */
export function withBuilds(on, world, { clock }) {
  let nextNumber = 500;
  let nextJob = 1;
  const timestamp = () => new Date(clock.now()).toISOString();
  const buildsOf = ({ slug }) => (world.builds[slug] ??= []);
  const jobsOf = ({ slug, number }) => (world.jobs[`${slug}/${number}`] ??= []);
  const withBuild = (handler) => (request) => {
    const build = buildsOf(request.params).find(({ number }) => `${number}` === request.params.number);
    return build ? handler(build, request) : reply(404, { message: "No build found" });
  };

  on("list-builds", `GET ${BUILDS}`, (request) => {
    const builds = buildsOf(request.params).filter((build) => passes(build, request.query));
    const newestFirst = (a, b) => Date.parse(b.created_at) - Date.parse(a.created_at) || b.number - a.number;
    return paged(request, builds.sort(newestFirst));
  });
  on(
    "get-build",
    `GET ${BUILDS}/:number`,
    withBuild((build) => build),
  );
  on("create-build", `POST ${BUILDS}`, ({ params, body }) => {
    const number = nextNumber++;
    const build = {
      ...body,
      number,
      web_url: `https://buildkite.com/${params.organization}/${params.slug}/builds/${number}`,
      state: "scheduled",
      blocked: false,
      pull_request: { id: `${body.pull_request_id}` },
      created_at: timestamp(),
      finished_at: null,
    };
    buildsOf(params).push(build);
    return reply(201, build);
  });
  on(
    "cancel-build",
    `PUT ${BUILDS}/:number/cancel`,
    withBuild((build) => {
      if (!["scheduled", "running", "failing"].includes(build.state))
        return reply(422, { message: "Build can't be canceled" });
      return Object.assign(build, { state: "canceled", finished_at: timestamp() });
    }),
  );
  on(
    "retry-jobs",
    `PUT ${BUILDS}/:number/retry_failed_jobs`,
    withBuild((build, { params, body }) => {
      const jobs = jobsOf(params);
      const states = body.states.split(",");
      const failed = jobs.filter(
        (job) => job.type === "script" && states.includes(job.state) && !job.retried && !job.soft_failed,
      );
      for (const job of failed) {
        const retry_source = { job_id: (job.id ??= `job-${nextJob++}`), retry_type: "manual" };
        jobs.push({ ...job, id: `job-${nextJob++}`, state: "scheduled", created_at: timestamp(), retry_source });
        job.retried = true;
      }
      return reply(202, { ...build, retried_jobs_count: failed.length });
    }),
  );
  on(
    "list-jobs",
    `GET ${BUILDS}/:number/jobs`,
    withBuild((_build, request) => {
      const withRetried = request.query.get("include_retried_jobs") !== "false";
      return cursorPaged(
        request,
        jobsOf(request.params).filter((job) => hasState(job, request.query) && (withRetried || !job.retried)),
      );
    }),
  );
}

function passes(build, query) {
  const matches = ([key, value]) => {
    const metaKey = /^meta_data\[(.*)\]$/.exec(key)?.[1];
    if (metaKey) return build.meta_data?.[metaKey] === value;
    return !["commit", "branch"].includes(key) || build[key] === value;
  };
  return hasState(build, query) && [...query].every(matches);
}

const hasState = ({ state }, query) => !query.has("state[]") || query.getAll("state[]").includes(state);
