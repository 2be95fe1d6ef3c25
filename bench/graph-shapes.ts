import { stringify } from "yaml";
import { upTo } from "./measure";

/** The places of the jobs that the one at `place` needs. */
type Needs = (place: number, size: number) => number[];

const layers: Needs = (place) => (place < 10 ? [] : upTo(10, (step) => place - (place % 10) - 10 + step));
const chain: Needs = (place, size) => (place + 1 < size ? [place + 1] : []);
const fanIn: Needs = (place, size) => (place + 1 === size ? upTo(place, (earlier) => earlier) : []);
const fanOut: Needs = (place) => (place > 0 ? [0] : []);
const namesOf = (places: number[]): string[] | undefined =>
  places[0] === undefined ? undefined : places.map((n) => `job${n}`);

/** Self-hosted jobs with a group each, so that every rule has work to do. The last is a gate. */
const workflow = (needs: Needs) => (size: number, minutes: number) => {
  const job = (place: number): object => ({
    needs: namesOf(needs(place, size)),
    "runs-on": ["self-hosted", "gpu"],
    "timeout-minutes": minutes,
    concurrency: { group: `${place}-\${{ github.head_ref || github.sha }}`, "cancel-in-progress": true },
    steps: [{ run: place + 1 < size ? `make t${place}` : "test ${{ contains(needs.*.result, 'failure') }} = false" }],
  });
  const on = { push: { branches: ["main"] }, pull_request: null, workflow_dispatch: null };
  const jobs = Object.fromEntries(upTo(size, (place) => [`job${place}`, job(place)]));
  return { file: ".github/workflows/ci.yml", text: stringify({ on, jobs }) };
};

const pipeline = (stepsAt: (place: number, size: number) => unknown[]) => (size: number, minutes: number) => {
  const steps = upTo(size, (place) => stepsAt(place, size))
    .flat()
    .map((step) => (typeof step === "object" ? { ...step, command: "make", timeout_in_minutes: minutes } : step));
  return { file: ".buildkite/ci.yml", text: stringify({ agents: { queue: "gpu" }, steps }) };
};
const keyed = (needs: Needs) =>
  pipeline((place, size) => [{ key: `job${place}`, depends_on: namesOf(needs(place, size)) }]);

/** Files whose work would grow faster than their size if each job looked at all the others. */
export const SHAPES = {
  "Jobs in layers of 10": workflow(layers),
  "A chain of jobs, last first": workflow(chain),
  "One job that needs all": workflow(fanIn),
  "All jobs need one": workflow(fanOut),
  "Steps in layers of 10": keyed(layers),
  "A chain of steps, last first": keyed(chain),
  "One step that needs all": keyed(fanIn),
  "Steps with one label, and waits": pipeline(() => [{ label: "Test" }, "wait"]),
};
