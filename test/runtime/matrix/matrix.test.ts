import { expect, test } from "vitest";
import { lanewright, scratch } from "../../support/cli";
import { fakeBuildkiteAgent } from "../../support/fakes/buildkite-agent";

async function upload(cells, step = {}) {
  const agent = fakeBuildkiteAgent();
  const pipeline = { steps: [{ key: "run-{{index}}", command: "true", ...step }] };
  const cwd = scratch({ "spec.json": JSON.stringify({ version: 1, lane: "run", priorityKey: "score", pipeline }) });
  const result = await lanewright(["matrix", "--spec=spec.json"], {
    cwd,
    env: agent.env,
    input: JSON.stringify(cells),
  });
  return { ...result, uploads: agent.uploads().map((text) => JSON.parse(text).steps) };
}
const bestFirst = (length) => Array.from({ length }, (_, index) => ({ score: length - index }));

test("a matrix that takes several uploads sends its best cells first", async () => {
  const { uploads } = await upload(bestFirst(501));
  expect(uploads.map((steps) => [steps.length, steps[0].priority])).toEqual([
    [500, 501_000],
    [1, 1000],
  ]);
});

test("shards count against the limits of an upload and of a build", async () => {
  expect((await upload(bestFirst(6), { parallelism: 100 })).uploads.map(({ length }) => length)).toEqual([5, 1]);
  expect(await upload(bestFirst(41), { parallelism: 100 })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("makes 4100 jobs"),
    uploads: [],
  });
});

test.each([
  [{ score: 1 }, "It is not a list."],
  [[{}, "small"], "Item 1 is not an object."],
])("%j is refused", async (cells, cause) => {
  expect(await upload(cells)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
});
