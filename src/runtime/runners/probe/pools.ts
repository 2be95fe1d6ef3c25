import * as z from "zod/mini";
import { InputError } from "../../../common/errors";
import { createBuildkiteClient } from "../../clients/buildkite";
import { createGitHubClient } from "../../clients/github";
import { apiPath } from "../../clients/rest";
import type { Clock } from "../../host/clock";
import { requireEnv } from "../../host/env";
import type { Host } from "../../host/host";
import { createRunnerLister } from "../github-runners";
import type { Choice } from "../spec";
import { runnersToken } from "../token";

/** The machines that a platform has now. */
export interface Pool {
  /** How many that match are online. A busy one counts, since it will come free. */
  readonly online: (choice: Choice) => number;
  /** Why the count may be too low. */
  readonly caveat?: string;
}

// Lanes wait for the answer, and having none is an answer too.
const IMPATIENT = { timeout: 10_000, attempts: 3, maxWait: 30_000 };

export async function githubPool({ env, run, log }: Host, clock: Clock): Promise<Pool> {
  if (!run.repository) throw new InputError("GITHUB_REPOSITORY is not set. It must hold OWNER/NAME.");
  const github = createGitHubClient({ ...IMPATIENT, env, clock, log, token: runnersToken(env, "GITHUB_TOKEN") });
  const { runners, hidden } = await createRunnerLister(github, [run.repository], clock)();
  return {
    online: ({ labels, group }) =>
      runners.filter(
        (runner) =>
          runner.online &&
          labels.every((label) => runner.labels.has(label.toLowerCase())) &&
          (group === undefined || group.toLowerCase() === runner.group?.toLowerCase()),
      ).length,
    caveat: hidden.length > 0 ? `the token cannot see runners of ${hidden.join(" or ")}` : undefined,
  };
}

const agentSchema = z.object({
  connection_state: z.string(),
  paused: z.nullish(z.boolean()),
  queue: z.nullish(z.string()),
  web_url: z.nullish(z.string()),
  meta_data: z.array(z.string()),
});
type Agent = z.infer<typeof agentSchema>;

export async function buildkitePool({ env, log }: Host, clock: Clock): Promise<Pool> {
  const organization = requireEnv(env, "BUILDKITE_ORGANIZATION_SLUG", "the organization's slug");
  const buildkite = createBuildkiteClient({
    ...IMPATIENT,
    env,
    clock,
    log,
    token: runnersToken(env, "BUILDKITE_API_TOKEN"),
  });
  const listed = await buildkite.list(apiPath`/v2/organizations/${organization}/agents`, { schema: agentSchema });
  const agents = listed.filter((agent) => takesJobs(agent, env.BUILDKITE_CLUSTER_ID)).map(tagsOf);
  return {
    online({ agents: wanted }) {
      const rules = Object.entries({ queue: "default", ...wanted });
      const has = (tags: readonly string[], [key, value]: [string, string]): boolean =>
        tags.some((tag) => (value === "*" || value === "" ? tag.startsWith(`${key}=`) : tag === `${key}=${value}`));
      return agents.filter((tags) => rules.every((rule) => has(tags, rule))).length;
    },
  };
}

function takesJobs({ connection_state, paused, web_url }: Agent, cluster: string | undefined): boolean {
  // Two clusters can each have a queue of one name, and only this link tells an agent's cluster.
  const own = /\/clusters\/([^/]+)/.exec(web_url ?? "")?.[1];
  return connection_state === "connected" && !paused && (!cluster || !own || own === cluster);
}

function tagsOf({ meta_data: tags, queue }: Agent): string[] {
  if (queue) return [...tags, `queue=${queue}`];
  return tags.some((tag) => tag.startsWith("queue=")) ? tags : [...tags, "queue=default"];
}
