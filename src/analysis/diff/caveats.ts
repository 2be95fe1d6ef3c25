import { escapeMarkdown } from "../../common/markdown";
import { unique } from "../../common/objects";
import { refsIn } from "../../expr/walk";
import { listed } from "../../model/describe";
import { isSettled } from "../../model/plan/machines";
import { isAboutUncounted } from "../../model/plan/result";
import { codes } from "./markdown";
import type { Outcome } from "./outcome";

/** Why the GPU-minutes that a lane no longer takes may still be spent, in whole sentences. Empty if nothing says so. */
export function caveatOnSaving(id: string, before: Outcome, after: Outcome): string {
  const mayRun = (lane: string): boolean => (after.lanes.get(lane)?.status ?? "skipped") !== "skipped";
  const running = mayRun(id) ? [] : providersOf(id, before).filter(mayRun);
  // The work may have moved to where no plan sees it.
  const assumed = after.assumed.filter((one) => isAboutUncounted(one) && !before.assumed.includes(one));
  return [
    running.length > 0 &&
      `But ${codes(running)}, which names the runner, still runs: a machine that it starts still costs.`,
    assumed.length > 0 && `This assumes that ${escapeMarkdown(listed(assumed))}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** The lanes whose outputs hold its runner's labels. Such a lane usually rents the machine. */
function providersOf(id: string, { lanes, jobs }: Outcome): string[] {
  if (lanes.get(id)?.runners.flat().every(isSettled)) return [];
  const refs = refsIn(jobs.get(id)?.routes);
  return unique(refs.flatMap(([context, need, part]) => (context === "needs" && part === "outputs" && need) || []));
}
