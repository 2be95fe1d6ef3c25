import * as z from "zod/mini";
import { isSpared } from "../../common/spared-branches";
import { ifStatus } from "../clients/api-error";
import { apiPath } from "../clients/rest";
import { hasRelayed, jobsOf } from "../verdict/history";
import { type Run, type Watch, workflowRun } from "./runs";

const pull = z.object({ head: z.object({ sha: z.string() }) });
const reference = z.object({ object: z.object({ sha: z.string() }) });

/** Why nobody waits for this run any more, or undefined if it is still the current one. */
export async function whySuperseded(run: Run, watch: Watch): Promise<string | undefined> {
  if (isNeverSuperseded(run, watch)) return undefined;
  const moved = await whyMoved(run, watch);
  if (moved !== undefined) return moved;
  const newer = await newestRival(run, watch);
  return newer && `run ${newer.run_number} has taken its place`;
}

async function whyMoved(run: Run, { github, repository }: Watch): Promise<string | undefined> {
  const { event, head_branch: branch, head_sha: commit } = run;
  if (isPullRequest(run)) {
    // The run's own list of pull requests is empty for a fork.
    const owner = run.head_repository?.full_name.split("/")[0];
    const query = { state: "open", head: `${owner}:${branch}` };
    const open = owner && branch ? await github.list(apiPath`/repos/${repository}/pulls`, { query, schema: pull }) : [];
    if (open.length === 0) return "its pull request is closed";
    return open.some(({ head }) => head.sha === commit) ? undefined : "its pull request has a newer commit";
  }
  if (branch === null || (event !== "push" && event !== "merge_group")) return undefined;
  const find = (kind: string): Promise<z.infer<typeof reference> | undefined> =>
    github
      .request("GET", apiPath`/repos/${repository}/git/ref/${kind}/${branch}`, { schema: reference })
      .catch(ifStatus(404));
  const head = await find("heads");
  if (head) return head.object.sha === commit ? undefined : `${branch} has a newer commit`;
  if (event === "merge_group") return "it has left the merge queue";
  return (await find("tags")) ? undefined : `${branch} has been deleted`;
}

/** The newest later run that a re-run of this one would cancel or repeat. */
export async function newestRival(run: Run, watch: Watch): Promise<Run | undefined> {
  const { github, repository, spec } = watch;
  const shared = spec.sharesGroupWith;
  if (isNeverSuperseded(run, watch)) return undefined;
  if (!shared && !isPullRequest(run) && run.event !== "push") return undefined;
  const query = {
    branch: shared === "workflow" ? undefined : (run.head_branch ?? undefined),
    event: shared ? undefined : run.event,
  };
  const path = apiPath`/repos/${repository}/actions/workflows/${run.workflow_id}/runs`;
  const relays = spec.lanes.flatMap(({ relaysAs }) => relaysAs ?? []);
  for await (const other of github.paginate(path, { query, items: "workflow_runs", schema: workflowRun })) {
    // They come newest first.
    if (other.run_number <= run.run_number) break;
    const sameSource = shared === "workflow" || other.head_repository?.full_name === run.head_repository?.full_name;
    if (!sameSource || other.conclusion === "skipped") continue;
    // An unrelated label starts a run that skips every job, or only relays this one's verdict.
    const mayRelay = relays.length > 0 && other.head_sha === run.head_sha;
    if (!mayRelay || !hasRelayed(await jobsOf(other, watch), relays)) return other;
  }
  return undefined;
}

function isNeverSuperseded({ event, head_branch }: Run, { spec }: Watch): boolean {
  return event === "push" && !spec.sharesGroupWith && isSpared(head_branch ?? "", spec.spared);
}

function isPullRequest({ event }: Run): boolean {
  return event.startsWith("pull_request");
}
