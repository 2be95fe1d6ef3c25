import pMap from "p-map";
import * as z from "zod";
import { apiPath } from "../../clients/rest";
import type { Host } from "../../host/host";
import type { Plan } from "../plan/plan";
import { type Board, postStatus } from "./statuses";
import { aggregateContext, counted } from "./words";

// The statuses that the lanes before and after a run post. They need no record of the run.

const posted = z.object({ context: z.string(), state: z.string(), target_url: z.string().nullish() });
const pullRequest = z.object({ number: z.int(), state: z.string(), head: z.object({ sha: z.string() }) });

function postedOn({ github, repository, commit }: Board): Promise<z.infer<typeof posted>[]> {
  return github.list(apiPath`/repos/${repository}/commits/${commit}/status`, { items: "statuses", schema: posted });
}

/** Withdraws an earlier run's pass as soon as legs are known to be needed, since the build may take long or fail. */
export async function openAggregate(board: Board, name: string, plan: Plan, { platform }: Host): Promise<void> {
  const context = aggregateContext(name, plan.scope);
  // After a cancel Buildkite runs nothing that could close it, so there it is posted only in place of a pass.
  if (platform === "buildkite") {
    if ((await postedOn(board)).find((each) => each.context === context)?.state !== "success") return;
  }
  const description = `Waiting to run ${counted(plan.legs.length, "leg")}. Scope ${plan.scope}: ${plan.reason}`;
  await postStatus(board, { context, state: "pending", description });
}

/** Passes a change that needs no leg. Pull requests with one head share its statuses, so it spares another's verdict. */
export async function passWithoutLegs(board: Board, name: string, plan: Plan, host: Host): Promise<void> {
  const { github, repository, commit, runUrl } = board;
  const last = (await postedOn(board)).find(({ context }) => context === name);
  if (last && last.state !== "success" && last.target_url !== runUrl) {
    const holding = await github.list(apiPath`/repos/${repository}/commits/${commit}/pulls`, { schema: pullRequest });
    const other = holding.find(
      ({ number, state, head }) => number !== board.pullRequest && state === "open" && head.sha === commit,
    );
    if (other) {
      return host.annotate(
        "warning",
        `"${name}" stays ${last.state}: pull request #${other.number} has the same head commit, and a pass here would count for it too. Let its gate pass, or push a commit to one of them.`,
      );
    }
  }
  const description = `No leg needs to run. Scope none: ${plan.reason}`;
  await postStatus(board, { context: name, state: "success", description });
}

/** Closes what this run left pending, and posts the aggregate if no run has. */
export async function closeStatuses(board: Board, name: string, aggregate: string): Promise<number> {
  const all = await postedOn(board);
  const contexts = all
    .filter(({ context }) => context === aggregate || context.startsWith(`${name}/`))
    .filter(({ state, target_url }) => state === "pending" && target_url === board.runUrl)
    .map(({ context }) => context);
  if (!all.some(({ context }) => context === aggregate)) contexts.push(aggregate);
  const description =
    "The run ended without a verdict: it was cancelled, an earlier lane failed, or its runner was lost.";
  await pMap(contexts, (context) => postStatus(board, { context, state: "error", description }), { concurrency: 4 });
  return contexts.length;
}
