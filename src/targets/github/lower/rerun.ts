import { compact } from "../../../common/objects";
import { refsIn } from "../../../expr/walk";
import type { Lane } from "../../../model/lane";
import { lanesOf, nodesFor } from "../../../model/nodes";
import { fileOf, type Pipeline } from "../../../model/pipeline";
import { probeLaneId } from "../../../model/runner";
import { callOf } from "../../../model/step";
import { rerunCommand, type RerunSpec } from "../../../runtime/rerun/spec";
import { githubJobNames } from "../../../model/job-names";
import { runnersCommand } from "../../../runtime/runners/spec";
import { smallJobRoutes } from "../../small-jobs";
import type { Output } from "../../output";
import { watching } from "./after-run";
import type { Workflow } from "./lower";
import { relayedEvents } from "./relay";

/** Has the retry workflow start the lanes again that lose their runner, and the stop jobs that left a machine running. */
export function askForReruns(pipeline: Pipeline, workflow: Workflow, output: Output): void {
  const retried = workflow.nodes.filter(({ lostRunnerAttempts }) => lostRunnerAttempts !== undefined);
  const hasMachines = workflow.nodes.some(({ machine }) => machine);
  const [first] = retried;
  if (!first && !hasMachines) return;
  if (first && workflow.triggers.every(({ event }) => event === "workflow_call")) {
    const message = `Lane "${first.id}": a reusable workflow has no run of its own to start again. Remove retry.lostRunner.`;
    output.report(first.origin, message);
    return;
  }
  const file = fileOf(pipeline, "github");
  const declared = lanesOf(nodesFor("github", pipeline.nodes));
  const content: RerunSpec = {
    version: 1,
    file,
    sharesGroupWith: groupReach(pipeline, declared),
    hasGroup: (hasMachines && pipeline.concurrency !== undefined) || undefined,
    spared: pipeline.concurrency?.except && [...pipeline.concurrency.except],
    lanes: workflow.nodes.map((lane) =>
      compact({
        id: lane.id,
        // Lowering renames lanes for runs that do nothing.
        names: githubJobNames({ ...lane, name: declared.find(({ id }) => id === lane.id)?.name }),
        needs: [...lane.needs],
        attempts: lane.lostRunnerAttempts,
        relaysAs: lane.relays?.name,
        probe: lane.machine?.start ?? probeOf(lane, workflow),
        stopsMachineOf: workflow.nodes.find(({ machine }) => machine?.stop === lane.id)?.machine?.start,
        mayFail: lane.continueOnError === true || undefined,
      }),
    ),
  };
  output.addSpec({ name: rerunCommand.name, content });
  const watched = watching(pipeline, smallJobRoutes(declared));
  if (hasMachines) output.afterRun({ job: "stop-machines", ...watched });
  if (!first) return;
  const attempts = Math.max(...retried.map(({ lostRunnerAttempts = 0 }) => lostRunnerAttempts));
  const follows = attempts > 2 || hasMachines || relayedEvents(workflow).length > 0;
  output.afterRun({ job: "rerun", ...watched, attempts, follows });
}

function probeOf(lane: Lane, { nodes }: Workflow): string | undefined {
  const helper = nodes.find(({ id }) => id === probeLaneId(lane.id));
  return helper && callOf(runnersCommand, helper.steps) ? helper.id : undefined;
}

/** A re-run joins its concurrency groups again, where it can cancel or displace a newer run. */
function groupReach({ concurrency }: Pipeline, lanes: readonly Lane[]): RerunSpec["sharesGroupWith"] {
  const groups = [concurrency, ...lanes.map((lane) => lane.concurrency)].flatMap((one) =>
    one && !one.intent && one.queue !== "max" ? [one.group] : [],
  );
  if (groups.length === 0) return undefined;
  const isPerBranch = (path: readonly string[]): boolean =>
    /^github\.(ref|ref_name|head_ref|sha|run_id|event\.(pull_request\.)?number)$/.test(path.join("."));
  return groups.every((group) => refsIn(group).some(isPerBranch)) ? "branch" : "workflow";
}
