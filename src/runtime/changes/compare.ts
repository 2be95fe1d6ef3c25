import * as z from "zod";
import { ExpectedError } from "../../common/errors";
import { createGitHubClient } from "../clients/github";
import type { Host } from "../host/host";
import type { changedFiles } from "./files";

// GitHub lists no more files than this for a comparison, and does not say when it has stopped.
const MOST_FILES = 300;

const sha = z.string().regex(/^(?!0+$)[0-9a-f]{40,64}$/);
const commit = z.object({ sha });
const ends = z.union([
  z
    .object({ pull_request: z.object({ base: commit, head: commit }) })
    .transform(({ pull_request: { base, head } }) => [base.sha, head.sha]),
  z
    .object({ merge_group: z.object({ base_sha: sha, head_sha: sha }) })
    .transform(({ merge_group: group }) => [group.base_sha, group.head_sha]),
  z.object({ before: sha, after: sha }).transform(({ before, after }) => [before, after]),
]);
const comparison = z.object({
  status: z.string(),
  files: z.array(z.object({ filename: z.string(), previous_filename: z.string().optional() })),
});

/** The files that this event changes, asked for by commit so that a re-run sees what the first attempt saw. */
export async function comparedFiles({ run }: Host): ReturnType<typeof changedFiles> {
  const range = ends.safeParse(run.payload).data;
  if (!range) return { known: false, reason: "the event names no earlier commit to compare with." };
  try {
    const client = createGitHubClient({ maxWait: 60_000 });
    const { status, files } = await client.request("GET", `/repos/${run.repository}/compare/${range.join("...")}`, {
      query: { per_page: 1 },
      schema: comparison,
    });
    if (files.length >= MOST_FILES) return { known: false, reason: `GitHub lists no more than ${MOST_FILES} of them.` };
    // A comparison starts from the merge base, so it misses what a forced push took away.
    if (run.event === "push" && status !== "ahead") return { known: false, reason: "the push rewrote the branch." };
    return {
      known: true,
      base: range[0]!,
      files: files.flatMap(({ filename, previous_filename: before }) => (before ? [filename, before] : [filename])),
    };
  } catch (error) {
    if (error instanceof ExpectedError) return { known: false, reason: error.message };
    throw error;
  }
}
