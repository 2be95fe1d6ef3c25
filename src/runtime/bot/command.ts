import { ExpectedError, InputError } from "../../common/errors";
import { REPOSITORY_NAME } from "../../common/repository-name";
import { createBuildkiteClient } from "../clients/buildkite";
import { createGitHubClient } from "../clients/github";
import type { ClientOptions } from "../clients/rest";
import { type Clock, systemClock } from "../host/clock";
import { requireEnv } from "../host/env";
import { createHost, type Host } from "../host/host";
import { specIn } from "../host/read-spec";
import { actionsBackend } from "./actions/backend";
import type { Actions } from "./actions/records";
import type { Backend } from "./backend";
import { connectPipeline } from "./buildkite/api";
import { buildkiteBackend } from "./buildkite/backend";
import type { Bot, Order } from "./context";
import { handleEvent } from "./events";
import { Repository } from "./github";
import { type CommandsSpec, commandsSpec } from "./spec";

export const usage = `Usage: lanewright commands --spec FILE

Handles one GitHub event: carries out a comment such as "/ci run", wakes the
commands that wait for a run, or tells a pull request's author that a label or an
approval has made CI available to them.
The workflows that ciCommands() generates call it.

  GITHUB_EVENT_NAME, GITHUB_EVENT_PATH, GITHUB_REPOSITORY   the event, as GitHub Actions sets them
  GITHUB_TOKEN          reads the pull request, replies and reacts
  ACTIONS_TOKEN         for a GitHub pipeline: the workflow's own token, which records and re-runs
  BUILDKITE_API_TOKEN   for a Buildkite pipeline: with the scopes read_builds and write_builds
  BRANCH_UPDATE_TOKEN   optional: merges the base into a branch that is behind
  TRUSTED_USERS         optional: more trusted logins, separated by commas or spaces

Exits 0 once the event is answered, also with a refusal, and 1 if it could not be.

Example:
  GITHUB_EVENT_NAME=issue_comment GITHUB_EVENT_PATH=event.json lanewright commands --spec commands.json`;

// Long enough for three doubling waits on a limit that names no time.
const LONGEST_WAIT = 8 * 60_000;

export async function run(args: string[], host: Host = createHost(), clock: Clock = systemClock): Promise<number> {
  const spec = specIn(args, commandsSpec);
  const event = requireEnv(host.env, "GITHUB_EVENT_NAME", "the event's name, such as issue_comment");
  requireEnv(host.env, "GITHUB_EVENT_PATH", "the path of the event's JSON payload");
  await handleEvent(connect(spec, host, clock), event, host.run.payload);
  return 0;
}

function connect(spec: CommandsSpec, host: Host, clock: Clock): Bot {
  const { env, log } = host;
  const name = requireEnv(env, "GITHUB_REPOSITORY", "the repository, as owner/name");
  if (!REPOSITORY_NAME.test(name)) throw new InputError(`GITHUB_REPOSITORY must be owner/name; got "${name}".`);
  const options = (variable: string): ClientOptions => {
    const token = env[variable]?.trim();
    if (!token)
      throw new ExpectedError(`${variable} is empty. Check that the secret which the workflow names for it exists.`);
    return { token, env, clock, log, maxWait: LONGEST_WAIT };
  };
  const repositoryUnder = (variable: string): Repository => new Repository(createGitHubClient(options(variable)), name);
  // Only an authorized command needs these, and the notifier is given no token for them.
  const openActions = (): Actions => ({
    github: createGitHubClient(options("ACTIONS_TOKEN")),
    repository: name,
    clock,
  });
  const backendFor = (order: Order): Backend => {
    const { workflow, pipeline: slug } = order.rules;
    if (workflow) return actionsBackend({ ...order, workflow, host, actions: openActions() });
    if (!slug || !spec.organization)
      throw new InputError(
        `The spec gives ${order.command.prefix} neither a workflow nor an organization and a pipeline.`,
      );
    const pipeline = connectPipeline(createBuildkiteClient(options("BUILDKITE_API_TOKEN")), spec.organization, slug);
    return buildkiteBackend({ ...order, pipeline });
  };
  const listed = env.TRUSTED_USERS?.match(/[^\s,@]+/g) ?? [];
  return {
    spec: { ...spec, trustedUsers: [...spec.trustedUsers, ...listed] },
    repository: repositoryUnder("GITHUB_TOKEN"),
    updater: env.BRANCH_UPDATE_TOKEN?.trim() ? repositoryUnder("BRANCH_UPDATE_TOKEN") : undefined,
    backendFor,
    openActions,
    clock,
    log,
    runUrl: host.run.runUrl,
    runId: host.run.runId,
  };
}
