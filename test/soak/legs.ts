import { MINUTE, SECOND } from "./time";

const result = (fields) => JSON.stringify({ reason: "", crashes: 0, gain: 2, ...fields });
export const CLEAN = result({ reason: "done" });
export const RULES = {
  file: "state.json",
  health: { crashes: { max: 0 } },
  outcome: { field: "reason", pass: ["done"] },
  metrics: { gain: { min: 1 } },
};

const exited = (exit, text) => ({ state: "exited", exit, result: text });

// How a leg ends. Only the good ones deserve a pass, and those with `needsResult` show in no exit status.
const GOOD = [{ good: true, record: exited(0, CLEAN) }];
const LINGERING = {
  good: true,
  needsResult: true,
  goesOn: true,
  record: { state: "detached", exit: 0, result: CLEAN },
};
const BAD = [
  { record: exited(1, undefined) },
  { record: exited(1, CLEAN) },
  { record: { state: "timeout", exit: null, result: result({}) }, status: 124 },
  { record: { state: "stalled", exit: null }, status: 123 },
  { frozen: true, goesOn: true },
  ...[undefined, CLEAN.slice(0, -4), "", result({}), result({ reason: "gave_up" }), '{"reason":"done","gain":2}']
    .concat(
      result({ reason: "done", crashes: "0" }),
      result({ reason: "done", gain: 0.5 }),
      '{"reason":"done","crashes":0,"gain":NaN}',
    )
    .map((text) => ({ needsResult: true, record: exited(0, text) })),
  { needsResult: true, goesOn: true, record: { state: "running", exit: null, result: result({ crashes: 1 }) } },
];

/** Plays one start of a leg as the wrapper would record it, and calls `onEnd` with its exit status. */
export function playLeg({ clock, roll, weather }, workload, id, leg, onEnd) {
  const start = workload.starts;
  const fates = roll.chance(weather.badLegs) ? BAD : [...GOOD, ...GOOD, LINGERING];
  const fate = roll.pick(fates.filter(({ needsResult }) => leg.result || !needsResult));
  const history = (workload.records[id] ??= []);
  const write = (record) => history.push({ at: clock.now(), start, ...record });
  write({ state: "running", exit: null, result: leg.result && result({}) });
  workload.deserving.delete(id);
  clock.after(roll.between(10 * SECOND, 8 * MINUTE), () => {
    if (workload.phase !== "running" || workload.starts !== start) return;
    write(fate.frozen ? { ...history.at(-1), at: clock.now(), frozen: true } : fate.record);
    if (fate.good) workload.deserving.add(id);
    if (!fate.goesOn) onEnd(fate.status ?? fate.record.exit);
  });
}

/** A leg's record as it stood at the time `at`. */
export function recordAt(workload, id, at) {
  const record = workload.records[id]?.findLast((each) => each.at <= at);
  if (!record) return undefined;
  const beats = !record.frozen && ["running", "detached"].includes(record.state);
  const beat = Math.floor((beats ? Math.min(at, workload.haltedAt ?? at) : record.at) / (10 * SECOND));
  return { version: 1, tag: workload.stamp.tag, leg: id, beat, log: "", ...record };
}
