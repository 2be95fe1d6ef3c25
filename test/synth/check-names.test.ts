import { expect, test } from "vitest";
import { lanewright, writeFiles } from "../support/cli";
import { generated, project, synth } from "../support/definitions";

const withCheck = (name, check, on = "pullRequest()") => `
import { allGreen, lane, pipeline, pullRequest, reusable, runner, sh } from "lanewright";
const work = (id) => lane(id, { runsOn: runner.hosted("ubuntu-24.04"), steps: [sh\`make\`] });
export default pipeline("${name}", { on: [${on}], lanes: [work("test"), ${check}] });
`;

test("two pipelines cannot report one all-green check, and the fix in the message works", async () => {
  const root = project({ "ci/a.ts": withCheck("a", "allGreen()"), "ci/b.ts": withCheck("b", "allGreen()") });
  const { exitCode, stderr } = await synth(root);
  expect([exitCode === 0, generated(root)]).toEqual([false, {}]);
  expect(stderr).toMatch(/ci\/b\.ts:4:\d+: error: Pipelines "a" and "b" both report a check named "all-green"/);
  expect(await lanewright(["check"], { cwd: root })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("both report"),
  });

  writeFiles(root, { "ci/b.ts": withCheck("b", /write (allGreen\(.*?\))/.exec(stderr)[1]) });
  expect((await synth(root)).exitCode).toBe(0);

  // Here the first pipeline comes from the cache.
  writeFiles(root, { "ci/b.ts": withCheck("b", 'work("all-green")') });
  expect((await synth(root)).stderr).toContain("give this lane another name");
});

test("a pipeline that is only called may use the name, since its checks are named after the caller", async () => {
  const root = project({
    "ci/a.ts": withCheck("a", "allGreen()"),
    "ci/b.ts": withCheck("b", "allGreen()", "reusable()"),
  });
  expect((await synth(root)).exitCode).toBe(0);
});
