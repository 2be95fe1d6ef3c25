import { unique } from "../../../common/objects";
import type { Report } from "../../../diagnostics/problem";
import { nodeOf, template, type Value, valueOf } from "../../../expr/node";
import { containerKeys, deviceAccess, deviceFlags, picksOwnGpus, sharedMemoryFor } from "../../../model/containers";
import type { Lane } from "../../../model/lane";
import { membersOf } from "../../../model/lane-order";
import { hasCells } from "../../../model/matrix";
import { allNodes, dependenciesOf, describeNode, lanesOf, type PipelineNode } from "../../../model/nodes";
import { gpuOf } from "../../../model/runner";
import { waitingForOwnNeedsAlone } from "./direct-needs";
import { onTheirMachines } from "./machines";
import { narrow } from "./narrow";
import { isAllPods } from "../../../model/pod";

// No flag can name the runner's own GPUs, so the lane's first step narrows them down by these variables.
const NVIDIA_FLAGS = "--gpus all --env NVIDIA_VISIBLE_DEVICES --env CUDA_VISIBLE_DEVICES";

/** Flattens groups, and writes out the needs that use implies. */
export function toJobs(nodes: readonly PipelineNode[], report: Report, imported = false): Lane[] {
  const members = new Map(
    allNodes(nodes).flatMap((node) =>
      node.kind === "group" ? [[node.id, lanesOf(membersOf(node)).map(({ id }) => id)] as const] : [],
    ),
  );
  const jobs = flatten(nodes, report).map((lane) => {
    const needs = (imported ? lane.needs : dependenciesOf(lane)).flatMap((id) => members.get(id) ?? id);
    return withGpuFlags(skipEmptyMatrix({ ...lane, needs: unique(needs) }));
  });
  return imported ? jobs : waitingForOwnNeedsAlone(onTheirMachines(jobs));
}

function flatten(nodes: readonly PipelineNode[], report: Report): Lane[] {
  return nodes.flatMap((node) => {
    if (node.kind === "lane") return [node];
    if (node.kind !== "group") {
      report(
        node.origin,
        `${describeNode(node)} exists only on Buildkite. Give it only: "buildkite", and order GitHub's lanes with needs.`,
      );
      return [];
    }
    return flatten(node.nodes, report).map((lane) => ({
      ...(node.when && !lane.stopsMachine ? narrow(lane, node.when.$node) : lane),
      needs: [...node.needs, ...lane.needs],
    }));
  });
}

/** GitHub fails a job whose matrix is empty. */
function skipEmptyMatrix(lane: Lane): Lane {
  const condition = hasCells(lane.matrix);
  return condition ? narrow(lane, condition) : lane;
}

function withGpuFlags(lane: Lane): Lane {
  const gpu = gpuOf(lane.routes);
  if (!gpu || lane.container === undefined || picksOwnGpus(lane.container) || isAllPods(lane.routes)) return lane;
  const container = containerKeys(lane.container);
  const own = container.options as Value | undefined;
  const access = deviceAccess(gpu);
  const setsMemory = typeof own === "string" && /(^|\s)--shm-size[\s=]/.test(own);
  const memory = setsMemory ? "" : ` --shm-size ${sharedMemoryFor(gpu)}`;
  const flags = `${access ? deviceFlags(access) : NVIDIA_FLAGS}${memory}`;
  return {
    ...lane,
    container: { ...container, options: own === undefined ? flags : valueOf(template([`${flags} `, nodeOf(own)])) },
  };
}
