import * as z from "zod/mini";
import { ExpectedError } from "../../common/errors";
import { createGitHubClient } from "../clients/github";
import { apiPath } from "../clients/rest";
import type { Host } from "../host/host";
import type { Changes } from "./files";

// GitHub lists no more files than this for a comparison, and does not say when it has stopped.
const MOST_FILES = 300;

// A new branch's push starts from a commit of zeros.
const sha = z.string().check(z.regex(/^(?!0+$)[0-9a-f]{40,64}$/));
const commit = z.object({ sha });
const eventWithRange = z.union([
  z.object({ pull_request: z.object({ base: commit, head: commit }) }),
  z.object({ merge_group: z.object({ base_sha: sha, head_sha: sha }) }),
  z.object({ before: sha, after: sha }),
]);
const comparison = z.object({
  status: z.string(),
  files: z.array(z.object({ filename: z.string(), previous_filename: z.optional(z.string()) })),
});

/** The files that this event changes, asked for by commit so that a re-run sees what the first attempt saw. */
export async function comparedFiles({ run }: Host): Promise<Changes> {
  const event = eventWithRange.safeParse(run.payload).data;
  if (!event) return { known: false, reason: "the event names no earlier commit to compare with." };
  const [base, head] = rangeOf(event);
  try {
    const client = createGitHubClient({ maxWait: 60_000 });
    const path = apiPath`/repos/${run.repository ?? ""}/compare/${base}...${head}`;
    const { status, files } = await client.request("GET", path, {
      query: { per_page: 1 },
      schema: comparison,
    });
    if (files.length >= MOST_FILES) return { known: false, reason: `GitHub lists no more than ${MOST_FILES} of them.` };
    // A comparison starts from the merge base, so it misses what a forced push took away.
    if (run.event === "push" && status !== "ahead") return { known: false, reason: "the push rewrote the branch." };
    return {
      known: true,
      files: files.flatMap(({ filename, previous_filename: before }) => (before ? [filename, before] : [filename])),
    };
  } catch (error) {
    if (error instanceof ExpectedError) return { known: false, reason: error.message };
    throw error;
  }
}

function rangeOf(event: z.infer<typeof eventWithRange>): [base: string, head: string] {
  if ("pull_request" in event) return [event.pull_request.base.sha, event.pull_request.head.sha];
  if ("merge_group" in event) return [event.merge_group.base_sha, event.merge_group.head_sha];
  return [event.before, event.after];
}
