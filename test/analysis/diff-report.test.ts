import { allGreen, lane, pipeline, pullRequest, runner, sh } from "lanewright";
import { expect, test } from "vitest";
import { report } from "./diff-support";

const suite = (name, options = {}, { more = [], paths } = {}) =>
  pipeline(name, {
    on: [pullRequest({ paths })],
    lanes: [lane(`${name}-test`, { runsOn: runner.hosted("ubuntu-24.04"), steps: [sh`pytest`], ...options }), ...more],
  });

test("a change that many workflows share is said once, after the risky ones", () => {
  const names = ["a", "b", "c", "d", "e", "f"];
  const after = names.map((name) =>
    suite(name, { timeout: "5m", ...(name === "f" && { permissions: { contents: "write" } }) }),
  );
  expect(
    report(
      names.map((name) => suite(name)),
      after,
    ),
  ).toMatchInlineSnapshot(`
    "## What this change does to CI

    ### \`.github/workflows/f.yml\`

    - **Wider permissions** for \`f-test\`: \`contents: write\`.

    ### In several files

    - Each of 6 lanes (\`a-test\`, \`b-test\`, \`c-test\`, \`d-test\` and 2 more): \`timeout-minutes\` is now \`5\`. In 6 files: \`a.yml\`, \`b.yml\`, \`c.yml\`, \`d.yml\` and 2 more.
    "
  `);
});

test("GPUs that are only declared cost nothing more", () => {
  const on = (options) => [suite("a", { runsOn: runner.labelled("big", options), timeout: "35m", forks: "allow" })];
  const text = report(on({}), on({ vendor: "nvidia", gpus: 8 }));
  expect(text).toContain("Prove the GPUs");
  expect(text).not.toContain("GPU-minutes");
});

test("a path filter that moves to a job is not called removed", () => {
  const before = [suite("a", {}, { paths: ["a/**"] })];
  const text = report(before, [suite("a", {}, { paths: ["a/**", "b/**"], more: [allGreen()] })]);
  expect(text).toContain("its path filter moves to the job `changes`");
  expect(text).toContain("`paths` gains `b/**`");
  expect(text).not.toContain("is removed");
});

test("lanes that have one name in several files are all counted", () => {
  const ids = ["a", "b", "c", "d", "e"];
  const all = (timeout) =>
    ["x", "y", "z"].map((name) =>
      pipeline(name, {
        on: [pullRequest()],
        lanes: ids.map((id) => lane(id, { runsOn: runner.hosted("ubuntu-24.04"), timeout, steps: [sh`pytest`] })),
      }),
    );
  expect(report(all("5m"), all("6m"))).toContain("Each of 15 lanes (`a`, `b`, `c`, `d` and 11 more)");
});

test.each([
  ["a short value", ""],
  ["a value that is cut short", "-and-more".repeat(40)],
])("a change that holds each workflow's own name is said once: %s", (_, rest) => {
  const names = ["lint", "unit_tests", "e2e.gpu"];
  const all = (optionsFor) =>
    names.map((name) =>
      pipeline(name, {
        on: [pullRequest()],
        ...optionsFor(name),
        lanes: [lane("test", { runsOn: runner.hosted("ubuntu-24.04"), steps: [sh`pytest`] })],
      }),
    );
  const text = report(
    all(() => ({})),
    all((name) => ({ env: { CACHE: `${name}-v2${rest}` } })),
  );
  expect(text.match(/^- .*/gm)).toEqual([
    `- The pipeline: \`env.CACHE\` is now \`${rest ? `${`<name>-v2${rest}`.slice(0, 300)}...` : "<name>-v2"}\`. ` +
      "`<name>` stands for each pipeline's name. In 3 files: `lint.yml`, `unit_tests.yml` and `e2e.gpu.yml`.",
  ]);
});

test("a workflow whose name is a word of a shared change still shares it", () => {
  const all = (options) => ["a", "b", "c"].map((name) => suite(name, options));
  expect(report(all({}), all({ env: { MODE: "a" } })).match(/^- .*/gm)).toEqual([
    "- Each of 3 lanes (`a-test`, `b-test` and `c-test`): `env.MODE` is now `a`. In 3 files: `a.yml`, `b.yml` and `c.yml`.",
  ]);
});

test("a line that many steps of two files gain is said once", () => {
  const all = (pipefail) =>
    ["a", "b"].map((name) =>
      suite(name, { steps: ["Build", "Test"].map((step) => sh`make | tee log`.with({ name: step, pipefail })) }),
    );
  expect(report(all(true), all(false)).match(/^- .*/gm)).toEqual([
    "- Each of 4 steps (`Build` and `Test`) in `a-test` and `b-test`: `run` gains the line `set +o pipefail`. In 2 files: `a.yml` and `b.yml`.",
  ]);
});

test("the GPU check is named among many new steps", () => {
  const more = ["a", "b", "c", "d"].map((name) => sh`make`.with({ name }));
  const on = (options, steps) => [suite("a", { runsOn: runner.labelled("big", options), forks: "allow", steps })];
  const text = report(on({}, [sh`pytest`]), on({ vendor: "nvidia", gpus: 8 }, [...more, sh`pytest`]));
  expect(text).toMatch(/adds the steps .*`Prove the GPUs`.* and \d more\./);
});
