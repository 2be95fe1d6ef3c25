import { expect, test, vi } from "vitest";
import { lanewright, runBundle } from "../../support/cli";
import { fakeGitHub } from "../../support/fakes/github";
import { withActions } from "./fake-actions";

test("the vendored dispatcher survives being killed, and stops cleanly on SIGTERM", async () => {
  const github = await fakeGitHub({ limit: 100_000 });
  const actions = withActions(github);
  actions.addRunner("gpu-1");
  for (const score of [1, 3, 2]) actions.addJob(`score-${score}`, { score, minutes: 0 });
  const start = () => runBundle("runners", ["dispatch", "--interval", "20ms"], { env: github.env });
  const patiently = { timeout: 40_000, interval: 20 };

  const first = start();
  await vi.waitFor(() => expect(actions.runners[0].labels).toHaveLength(4), patiently);
  first.kill("SIGKILL");
  await first;
  const second = start();
  await vi.waitFor(() => (actions.step(), expect(actions.started).toHaveLength(3)), patiently);
  second.kill("SIGTERM");
  expect(await second).toMatchObject({ exitCode: 0, stdout: "" });
  expect(actions.started.map(({ score }) => score)).toEqual([3, 2, 1]);
});

test.each([
  [[], "Choose from: dispatch, probe"],
  [["dispatch"], "--repo OWNER/NAME"],
  [["dispatch", "--repo", "a/b", "--ageing", "fast"], "--ageing must be"],
  [["dispatch", "--repo", "a/b"], "LANEWRIGHT_RUNNERS_TOKEN is not set"],
  [["probe"], "--spec FILE is required"],
])("runners %j is wrong usage", async (args, message) => {
  expect(await lanewright(["runners", ...args])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(message),
  });
});
