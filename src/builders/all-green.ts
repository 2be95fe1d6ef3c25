import { unique } from "../common/objects";
import { Origin } from "../diagnostics/origin";
import { call, expression } from "../expr/node";
import type * as model from "../model/lane";
import { LaneOrder } from "../model/lane-order";
import {
  allNodes,
  dependenciesOf,
  doesWork,
  downstreamOf,
  isStandIn,
  lanesOf,
  mapLanes,
  type PipelineNode,
} from "../model/nodes";
import { DEFAULT_HOSTED_RUNNER, isSelfHosted, probeLaneId } from "../model/runner";
import type { PipelineContext } from "./build-context";
import { hostedForForks } from "./defaults/forks";
import { withoutRunDefaults } from "./defaults/run";
import { buildJob, idsOf, type Job, jobHandle } from "./job";
import { checkOptions, optionsOf, type ValuesOf } from "./options/check";
import * as is from "./options/values";
import { isHeld, withApprovalLanes } from "./approval";

const shape = {
  /** The name of the check to require. The default is the lane's id. */
  name: is.name,
  /** The default is a hosted Ubuntu runner on GitHub and the default queue on Buildkite. A fork never gets a self-hosted one. */
  runsOn: is.runsOn,
  /** Lanes whose result does not count. No lane that counts may need one. */
  except: is.needs,
};
const schema = optionsOf({ ...is.targeted, ...shape });

/** Options of the all-green lane. */
export interface AllGreenOptions extends is.TargetOptions, ValuesOf<typeof shape> {}

/**
 * The one check to require in branch protection. It always reports, and fails when any lane failed, was cancelled,
 * or was wanted but kept from a fork. A pipeline that has it filters paths on its lanes, not at its triggers.
 * @example
 * const test = lane("test", { runsOn: runner.selfHosted("lab"), steps: [checkout(), sh`make test`] });
 * export default pipeline("ci", { on: [pullRequest()], lanes: [test, allGreen()] });
 */
export function allGreen(id = "all-green", given: AllGreenOptions = {}): Job {
  const origin = new Origin();
  return Object.freeze({
    ...jobHandle(id),
    $build(pipeline: PipelineContext): model.Lane {
      const report = (message: string): void => pipeline.report(origin, message);
      const { runsOn, except, ...options } = checkOptions(schema, given, "allGreen()", report).options;
      const routes = runsOn?.$choose(pipeline, id).routes ?? [{ runner: DEFAULT_HOSTED_RUNNER }];
      if (routes.some(({ runner }) => runner.gpu))
        report("allGreen() only reads results, so it needs no GPU. Give it a CPU runner.");
      return {
        ...buildJob(id, options, origin, pipeline),
        role: "all-green",
        // Holds the exceptions until `watchAllLanes` has the whole pipeline.
        needs: idsOf(except, report),
        when: expression(call("always")),
        routes: hostedForForks(routes, pipeline),
        permissions: {},
        ...withoutRunDefaults(pipeline),
        ...(routes.some(({ runner }) => isSelfHosted(runner)) && { timeoutMinutes: 5 }),
      };
    },
  });
}

/** Makes each all-green lane need everything that runs, but for its exceptions and the lanes that wait for it. */
export function watchAllLanes(declared: readonly PipelineNode[], pipeline: PipelineContext): readonly PipelineNode[] {
  const watchers = lanesOf(declared).filter(isAllGreen);
  const [first] = watchers;
  if (!first) {
    // A caller's all-green lane sees one result, which a lane that was kept from a fork would leave green.
    const isCalled = pipeline.triggers.some(({ event }) => event === "workflow_call");
    if (!isCalled && pipeline.forks === undefined) return declared;
    const hosted = { routes: [{ runner: DEFAULT_HOSTED_RUNNER }], ...withoutRunDefaults(pipeline) };
    return withApprovalLanes(declared, () => true, hosted, pipeline);
  }
  const excepted = watchers.map((watcher) => exceptionsOf(watcher, declared));
  const counts = ({ id }: PipelineNode): boolean => id === undefined || excepted.some((ids) => !ids.has(id));
  const nodes = withApprovalLanes(declared, counts, first, pipeline);
  const working = allNodes(nodes).filter((node) => node.id !== undefined && doesWork(node) && !isAllGreen(node));
  const order = new LaneOrder(nodes);
  return mapLanes(nodes, (lane) => {
    if (!isAllGreen(lane)) return lane;
    const exceptions = exceptionsOf(lane, nodes);
    const later = downstreamOf([lane.id], working, dependenciesOf);
    const watched = working.filter((node) => !exceptions.has(node.id) && !later.has(node));
    for (const node of watched) {
      const hidden = order.requiredBy(node).find((needed) => exceptions.has(needed.id) && mayNotPass(needed));
      if (hidden && !isStandIn(node)) pipeline.report(lane.origin, hiddenSkip(lane, hidden, node));
    }
    return { ...lane, needs: unique(watched.flatMap(({ id }) => id ?? [])) };
  });
}

function mayNotPass(node: PipelineNode): boolean {
  if (isHeld(node)) return true;
  return node.kind === "lane" ? node.continueOnError !== true : node.attributes.soft_fail !== true;
}

function hiddenSkip(watcher: model.Lane, { id: excepted }: PipelineNode, { id }: PipelineNode): string {
  return `"${watcher.id}" leaves out "${excepted}", which "${id}" needs. If "${excepted}" did not pass, "${id}" would be skipped and the check would pass. Leave out both, or neither.`;
}

/** A group stands for its members, a test lane for its plan and shards, and a lane also for those that find, start and stop its machine or fail in its place. */
function exceptionsOf({ needs }: model.Lane, nodes: readonly PipelineNode[]): Set<string | undefined> {
  const named = allNodes(nodes).filter((node) =>
    needs.some((id) => id === node.id || (node.kind === "lane" && id === node.tests?.id)),
  );
  const ids = new Set(allNodes(named).map(({ id }) => id));
  const helpers = lanesOf(nodes).filter(({ machineOf, standsInFor = [] }) => {
    const served = machineOf === undefined ? standsInFor : [machineOf];
    return served.length > 0 && served.every((id) => ids.has(id));
  });
  const probes = lanesOf(named).map(({ id }) => probeLaneId(id));
  return new Set([...ids, ...probes, ...helpers.map(({ id }) => id)]);
}

function isAllGreen(node: PipelineNode): boolean {
  return node.kind === "lane" && node.role === "all-green";
}
