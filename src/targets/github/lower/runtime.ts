import { isDeepStrictEqual } from "node:util";
import { memoizeFor } from "../../../common/memoize";
import { compact } from "../../../common/objects";
import { RUNTIME_LINK, SHARED_LINK_VARIABLE } from "../../../common/runtime-link";
import { call, type Expression, expression, ref } from "../../../expr/node";
import { readsContext } from "../../../expr/walk";
import { pinnedAction } from "../../../model/actions";
import { type Lane, runDefaults } from "../../../model/lane";
import { widenPermissions } from "../../../model/permissions";
import { flattenSteps, mapSteps, type Step, type StepFields } from "../../../model/step";
import { RUNTIME_ROOT } from "../../output";
import type { Workflow } from "./lower";

/** A local action has to be inside the workspace, so a link there leads to the runtime. */
export const RUNTIME_ON_RUNNER = `./${RUNTIME_LINK}`;

const STAGING = ".lanewright-source";
const MOVE_ID = "lanewright-runtime";
const LINK = `rm -rf ${RUNTIME_LINK} && ln -s "$RUNTIME" ${RUNTIME_LINK}`;

// The runner cannot empty RUNNER_TEMP of another user's files, so a fixed name might hold an earlier job's runtime.
const MOVE = [
  'RUNTIME=$(mktemp -d "$RUNNER_TEMP/lanewright.XXXXXX")',
  `mv ${STAGING}/${RUNTIME_ROOT}/* "$RUNTIME"`,
  `rm -rf ${STAGING}`,
];

// The runner mounts its work folder at /__w, and the workspace is two levels below that.
const OUT_OF_CONTAINER = [
  "# The runner reads and removes it from outside the container, as its own user and under another path.",
  'chown -R "$(stat -c %u "$RUNNER_TEMP")" "$RUNTIME"',
  "RUNTIME=${RUNTIME/#\\/__w/../..}",
];

const EXPLANATION = `Steps that use ${RUNTIME_ON_RUNNER} run the code in ${RUNTIME_ROOT}/ at this workflow's own commit.
Each job keeps that in a new folder, out of reach of its checkouts and of earlier jobs.
Such a step gets there through a link, which it removes as it starts.`;

/**
 * Fetches the runtime first, moves it out of the workspace, and links to it just before each step that calls it.
 * With no ref, checkout takes the commit that the workflow itself was read from, whatever the event.
 * The link is gone by the job's end, so a runtime action can have no `post` step.
 */
export function withRuntimeSteps(lane: Lane, workflow: Workflow): Lane {
  if (!lane.steps.some(callsRuntime)) return lane;
  const { origin } = lane;
  const { shell, "working-directory": folder } = runDefaults(workflow, lane);
  const script = (lines: readonly string[], fields: Partial<StepFields>): Step =>
    compact({
      kind: "run",
      origin,
      ...fields,
      script: lines.join("\n"),
      workingDirectory: folder === undefined ? undefined : ".",
      shell: shell === "bash" ? undefined : "bash",
    });

  const fetch: Step = {
    kind: "action",
    origin,
    ...(lane.id === firstUserOf(workflow) && { comment: EXPLANATION }),
    name: "Fetch the Lanewright runtime",
    ...pinnedAction("actions/checkout"),
    with: { path: STAGING, "sparse-checkout": RUNTIME_ROOT, "persist-credentials": false },
  };
  const own = runsSideBySide(lane) ? mapSteps(lane.steps, sharingLink) : lane.steps;
  // In a job that may relay a verdict, exactly one step calls the runtime in any run.
  const linksOnce = lane.relays !== undefined;
  const linksAtOnce = linksOnce || (own[0]?.kind === "runtime" && own[0].when === undefined);
  const needsLink = (step: Step, place: number): boolean =>
    callsRuntime(step) && !linksOnce && !(place === 0 && linksAtOnce);
  const linksLater = own.some(needsLink);
  const move = script(
    [
      ...MOVE,
      ...((lane.container ?? lane.github?.container) === undefined ? [] : OUT_OF_CONTAINER),
      ...(linksLater ? ['echo "path=$RUNTIME" >> "$GITHUB_OUTPUT"'] : []),
      ...(linksAtOnce ? [LINK] : []),
    ],
    { name: "Move the runtime out of the workspace", id: linksLater ? MOVE_ID : undefined },
  );
  const env = { RUNTIME: expression(ref("steps", MOVE_ID, "outputs", "path")) };
  const steps = [fetch, move];
  for (const [place, step] of own.entries()) {
    if (needsLink(step, place)) steps.push(script([LINK], { name: "Link the runtime", when: whenToLink(step), env }));
    steps.push(step);
  }

  const held = lane.permissions ?? workflow.permissions;
  const needed = held && widenPermissions(held, { contents: "read" });
  return { ...lane, permissions: isDeepStrictEqual(held, needed) ? lane.permissions : needed, steps };
}

const firstUserOf = memoizeFor(({ nodes }: Workflow) => nodes.find(({ steps }) => steps.some(callsRuntime))?.id);

/** Whenever the step may run. A condition that reads the step's own variables means something else on another step. */
function whenToLink(step: Step): Expression | undefined {
  const canCopy = step.kind === "runtime" && !(step.when && step.env && readsContext(step.when.$node, "env"));
  return canCopy ? step.when : expression(call("always"));
}

function callsRuntime(step: Step): boolean {
  return flattenSteps([step]).some(({ kind }) => kind === "runtime");
}

function runsSideBySide({ steps }: Lane): boolean {
  return steps.some((step) => callsRuntime(step) && (step.kind === "parallel" || step.github?.background));
}

function sharingLink(step: Step): Step {
  return step.kind === "runtime" ? { ...step, env: { ...step.env, [SHARED_LINK_VARIABLE]: "true" } } : step;
}
