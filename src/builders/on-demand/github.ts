import { GITHUB_LIMITS } from "../../common/limits";
import { resultIs } from "../../expr/facts";
import { allOf } from "../../expr/logic";
import { call, compare, expression, literal, type Node, ref } from "../../expr/node";
import type { Lane, MachineLink } from "../../model/lane";
import { JOB_ENDINGS, LABEL_VARIABLE, MACHINE_VARIABLE, machineCommand } from "../../runtime/machine/spec";
import { runtimeStep } from "../../steps/runtime";
import {
  deadlineOf,
  type Machine,
  machineName,
  machineStep,
  readingFrom,
  startMinutes,
  startSteps,
  STOP_MINUTES,
  stopSteps,
  whenLaneRuns,
} from "./machine";

/** A hosted job lasts six hours at most. */
const MOST_MINUTES = GITHUB_LIMITS.hostedJobMinutes;

/** A job before the lane, one beside it until it starts, and one after it. GitHub runs a job with `always()` even in a run that was cancelled. */
export function githubMachine(machine: Machine): { start: Lane; after: Lane[]; link: MachineLink } {
  const { lane, options, build, admitsForks } = machine;
  const [startId, stopId] = [`${lane.id}-start`, `${lane.id}-stop`];
  const name = machineName(lane.id);
  const env = { [MACHINE_VARIABLE]: expression(name) };
  const attempt = ref("github", "run_attempt");
  const output = (key: string): Node => ref("needs", startId, "outputs", key);
  const startResult = ref("needs", startId, "result");

  const stops = stopSteps(machine, "github");
  const stopLane = (id: string): ReturnType<typeof readingFrom> =>
    readingFrom(startId, build(id, { only: "github", steps: stops, env, timeoutMinutes: STOP_MINUTES }));
  const { stop, outputs } = stopLane(stopId);
  const { label } = options;
  const wait = machineStep("Wait for the machine's runner", ["wait", deadlineOf(options).flag], options);
  const waitForLabel = label ? wait.with({ env: { [LABEL_VARIABLE]: label } }) : wait;
  const start = build(startId, {
    only: "github",
    steps: [...startSteps(options), ...(options.startWaits ? [] : [waitForLabel])],
    env,
    outputs: { attempt: expression(attempt), ...(label && { label }), ...outputs },
    timeoutMinutes: Math.min(startMinutes(options), MOST_MINUTES),
  });

  const watchStep = runtimeStep(machineCommand, {
    name: "Cancel the run if the machine does not take its job",
    args: ["watch", deadlineOf(options).flag],
    env: { GITHUB_TOKEN: expression(ref("github", "token")), [LABEL_VARIABLE]: label && expression(output("label")) },
  });
  const watch = build(`${lane.id}-watch`, {
    only: "github",
    steps: [watchStep],
    ...(admitsForks && { outputs: { stuck: watchStep.outputs.stuck } }),
    env,
    ownPermissions: { actions: "write" },
    timeoutMinutes: deadlineOf(options).minutes + 5,
  });

  // "Re-run failed jobs" keeps the outputs of a start that passed, though its machine has been stopped since.
  const isUp = allOf(
    compare(startResult, "==", literal("success")),
    compare(output("attempt"), "==", attempt),
    label && output("label"),
  );
  return {
    start: { ...start, name: lane.id + JOB_ENDINGS.start, ...whenLaneRuns(lane) },
    after: [
      { ...watch, needs: [startId] },
      {
        ...stop,
        name: lane.id + JOB_ENDINGS.stop,
        needs: [...stop.needs, lane.id],
        when: expression(allOf(call("always"), compare(startResult, "!=", literal("skipped")))),
      },
      ...(admitsForks ? [whenStuck(stopLane(`${lane.id}-abandon`).stop, watch.id)] : []),
    ],
    link: { start: startId, stop: stopId, label: label ? output("label") : name, isUp },
  };
}

/** A fork's token cannot cancel the run, and the stop job waits for a lane that stays queued for a day. This one does not. */
function whenStuck(stop: Lane, watchId: string): Lane {
  const hasFailed = resultIs(watchId, "failure");
  const isStuck = compare(ref("needs", watchId, "outputs", "stuck"), "==", literal("true"));
  return { ...stop, needs: [...stop.needs, watchId], when: expression(allOf(call("always"), hasFailed, isStuck)) };
}
