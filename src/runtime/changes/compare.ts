import * as z from "zod/mini";
import { ExpectedError } from "../../common/errors";
import { createGitHubClient, type GitHubClient } from "../clients/github";
import { apiPath } from "../clients/rest";
import type { Host } from "../host/host";
import type { Changes } from "./files";

// GitHub lists no more files than this for a comparison, and does not say when it has stopped.
const MOST_FILES = 300;

const sha = z.string().check(z.regex(/^[0-9a-f]{40,64}$/));
const commit = z.object({ sha });
const eventWithRange = z.union([
  z.object({ pull_request: z.object({ base: commit, head: commit }) }),
  z.object({ merge_group: z.object({ base_sha: sha, head_sha: sha }) }),
  z.object({ after: sha }),
]);
const runList = z.object({ workflow_runs: z.array(z.object({ head_sha: sha })) });
const comparison = z.object({
  status: z.string(),
  files: z.array(z.object({ filename: z.string(), previous_filename: z.optional(z.string()) })),
});

/** The files that this event changes, asked for by commit so that a push in the meantime cannot alter the answer. */
export async function comparedFiles(host: Host): Promise<Changes> {
  const { run } = host;
  const event = eventWithRange.safeParse(run.payload).data;
  if (!event) return { known: false, reason: "the event names no earlier commit to compare with." };
  try {
    const client = createGitHubClient({ maxWait: 60_000 });
    const [base, head] = "after" in event ? [await lastPassed(client, host), event.after] : rangeOf(event);
    if (!base) return { known: false, reason: "this workflow has not passed on this branch yet." };
    const path = apiPath`/repos/${run.repository ?? ""}/compare/${base}...${head}`;
    const { status, files } = await client.request("GET", path, {
      query: { per_page: 1 },
      schema: comparison,
    });
    if (files.length >= MOST_FILES) return { known: false, reason: `GitHub lists no more than ${MOST_FILES} of them.` };
    // A comparison starts from the merge base, so it misses what a forced push took away.
    if (run.event === "push" && status !== "ahead")
      return { known: false, reason: "the commit that last passed is not an earlier one of this branch." };
    return {
      known: true,
      base,
      files: files.flatMap(({ filename, previous_filename: before }) => (before ? [filename, before] : [filename])),
    };
  } catch (error) {
    if (error instanceof ExpectedError) return { known: false, reason: error.message };
    throw error;
  }
}

/** A push's own `before` will not do: that commit's run may have failed, or been cancelled by this one. */
async function lastPassed(client: GitHubClient, { env, run }: Host): Promise<string | undefined> {
  const file = /\/workflows\/([^/]+?\.ya?ml)@/.exec(env.GITHUB_WORKFLOW_REF ?? "")?.[1];
  if (!file || !run.branch) return undefined;
  const path = apiPath`/repos/${run.repository ?? ""}/actions/workflows/${file}/runs`;
  const query = { event: "push", status: "success", branch: run.branch, per_page: 1 };
  return (await client.request("GET", path, { query, schema: runList })).workflow_runs[0]?.head_sha;
}

function rangeOf(event: Exclude<z.infer<typeof eventWithRange>, { after: string }>): [base: string, head: string] {
  if ("pull_request" in event) return [event.pull_request.base.sha, event.pull_request.head.sha];
  return [event.merge_group.base_sha, event.merge_group.head_sha];
}
