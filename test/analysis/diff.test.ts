import { expect, test } from "vitest";
import { changesBetween } from "./changes";
import { read, workflow, x } from "./support";

const GPU = { "runs-on": ["self-hosted", "gpu"], "timeout-minutes": 60 };
const between = (before, after, on = "push") => changesBetween(workflow(on, before), workflow(on, after));

test("reformatting changes nothing", () => {
  const before = read(`
    on: [push, pull_request]
    env: { A: 1, B: x }
    jobs:
      a: { runs-on: ubuntu-latest, steps: [{ run: make }, { run: "echo \${{github.sha}}" }] }
      b: { runs-on: [self-hosted, gpu], steps: [{ uses: a/b@v1, with: { n: 1 } }] }
      c: { needs: [a, b], if: (github.event_name=='push'), runs-on: ubuntu-latest, steps: [{ run: make }] }
  `);
  const after = read(`
    # Now with comments.
    env:
      B: "x"
      A: "1"
    on:
      pull_request:
      push: {}
    jobs:
      c:
        runs-on: &hosted [ubuntu-latest]
        if: \${{ github.event_name == 'push' }}
        needs: [b, a]
        steps:
          - run: make # Why
      b:
        steps:
          - with: { n: "1" }
            uses: "a/b@v1"
        runs-on: { labels: [gpu, self-hosted] }
      a:
        runs-on: *hosted
        steps:
          - run: |
              make
          - run: |
              echo \${{ github.sha }}
  `);
  expect(changesBetween(before, after)).toEqual([]);
});

test("a lane that loses its condition is costed for the events that it gains", () => {
  const on = ["push", "workflow_dispatch"];
  expect(
    between({ "gpu-build": { ...GPU, if: "github.event_name == 'workflow_dispatch'" } }, { "gpu-build": GPU }, on),
  ).toEqual(["`gpu-build` now runs on every push, up to 60 more GPU-minutes.", "`gpu-build`: `if` is removed."]);
});

test("a case is named only where it differs from the wider one", () => {
  const guarded = {
    ...GPU,
    if: "contains(github.event.pull_request.labels.*.name, 'gpu') && !github.event.pull_request.head.repo.fork",
  };
  expect(
    between(
      { a: guarded },
      { a: { ...GPU, if: "contains(github.event.pull_request.labels.*.name, 'gpu')" } },
      "pull_request",
    )[0],
  ).toBe("`a` now runs on a fork's pull request with the label `gpu`, up to 60 more GPU-minutes.");
});

test.each([
  [{ a: {} }, { a: {}, b: GPU }, "`b` is new. It runs on every push, up to 60 more GPU-minutes."],
  [
    { a: {} },
    { a: {}, b: { ...GPU, if: "vars.GPU" } },
    "`b` is new. It may run on every push, up to 60 more GPU-minutes.",
  ],
  [{ a: {}, b: GPU }, { a: {} }, "`b` is removed, up to 60 fewer GPU-minutes."],
  [
    { a: GPU },
    { a: { ...GPU, strategy: { matrix: { n: [1, 2, 3] } } } },
    "`a` costs up to 120 more GPU-minutes on every push.",
  ],
  [
    { a: {} },
    { a: { if: "github.ref == 'refs/heads/main'" } },
    "`a` no longer runs on every push (except every push to `main`).",
  ],
  [
    { a: { permissions: { contents: "read" } } },
    { a: { permissions: { contents: "read", "id-token": "write" } } },
    "**Wider permissions** for `a`: `id-token: write`.",
  ],
  [
    { a: { permissions: {} } },
    { a: {} },
    "**Wider permissions** for `a`: the repository's default, which may include write.",
  ],
  [
    { a: { permissions: "write-all" } },
    { a: { permissions: "read-all" } },
    "Narrower permissions for `a`: `read-all`.",
  ],
  [{ a: {} }, { a: { steps: [{ run: x("secrets.hf_token") }] } }, "**New secret** `HF_TOKEN`, read by `a`."],
  [
    { a: { uses: "./.github/workflows/b.yml" } },
    { a: { uses: "./.github/workflows/b.yml", secrets: "inherit" } },
    "**Every secret** now reaches `a`.",
  ],
  [{ a: { env: { comment: "1" } } }, { a: { env: { comment: "2" } } }, "`a`: `env.comment` changes from `1` to `2`."],
  [{ a: {} }, { a: { environment: "prod" } }, "`a`: `environment.name` is now `prod`."],
  [
    { a: { steps: [{ run: "a" }, { run: "b" }] } },
    { a: { steps: [{ run: "b" }, { run: "a" }] } },
    "`a`: its steps are in another order.",
  ],
  [
    { a: {} },
    { a: { steps: [{ name: "` <b>\n@all", run: "b" }] } },
    "`a`: adds the step `` ` <b> ``; removes the step `make`.",
  ],
])("%j to %j", (before, after, sentence) => {
  expect(between(before, after)).toContain(sentence);
});

const step = (keys) => ({ a: { steps: [{ name: "Test", run: "make", ...keys }] } });
const matrix = (entries) => ({ a: { strategy: { matrix: entries } } });

test.each([
  [step({}), step({ "continue-on-error": true }), "`a`: in the step `Test`, `continue-on-error` is now `true`."],
  [matrix({ tag: ["a"] }), matrix({ tag: ["b"] }), "`a`: `matrix.tag` gains `b`, and loses `a`."],
  [matrix({ on: [false] }), matrix({ on: ["false"] }), '`a`: `matrix.on` gains `"false"`, and loses `false`.'],
  [{ a: { env: { A: "x" } } }, { a: { env: { A: "x\n" } } }, "`a`: `env.A` changes."],
  [
    { a: { permissions: {} } },
    { a: { permissions: {} }, b: {} },
    "**Wider permissions** for `b`: the repository's default, which may include write.",
  ],
  [
    { a: { steps: [{ uses: "a/b@v1" }] }, b: { steps: [{ uses: "a/b@v2" }] } },
    { a: { steps: [{ uses: "a/b@v2" }] }, b: { steps: [{ uses: "a/b@v1" }] } },
    "**Moved pin** of `a/b`: from `v2` to `v1`.",
  ],
])("%j to %j is not hidden", (before, after, sentence) => {
  expect(between(before, after)).toContain(sentence);
});

test("every value in a workflow shows when it changes", () => {
  const concurrency = { group: "g", "cancel-in-progress": true };
  const tree = {
    name: "n",
    "run-name": "r",
    env: { A: "a" },
    concurrency,
    defaults: { run: { shell: "sh" } },
    on: {
      push: { branches: ["a"], tags: ["v"], paths: ["p"] },
      workflow_call: {
        inputs: { tag: { type: "string", default: "d" } },
        secrets: { S: { required: true } },
        outputs: { o: { value: "v" } },
      },
    },
    jobs: {
      a: {
        name: "n",
        "runs-on": { group: "g", labels: ["l"] },
        "timeout-minutes": 1,
        "continue-on-error": true,
        if: "vars.A",
        concurrency,
        environment: { name: "e", url: "u" },
        env: { origin: "o" },
        outputs: { comment: "c" },
        container: { image: "i", ports: [1] },
        services: { tag: { image: "i" } },
        strategy: { "fail-fast": true, "max-parallel": 1, matrix: { include: [{ tag: "t" }] } },
        steps: [
          { id: "i", name: "n", if: "vars.A", run: "r", shell: "sh", "working-directory": "w", env: { A: "a" } },
          { uses: "a/b@v1", with: { tag: "t" }, "timeout-minutes": 1, "continue-on-error": true },
        ],
      },
      b: { uses: "a/b/.github/workflows/c.yml@v1", with: { a: 1 }, secrets: { S: "s" } },
    },
  };
  const edits = (data) =>
    typeof data !== "object"
      ? [{ string: `${data}x`, number: data + 1, boolean: !data }[typeof data]]
      : Object.keys(data).flatMap((key) =>
          key === "type" ? [] : edits(data[key]).map((edit) => Object.assign(structuredClone(data), { [key]: edit })),
        );
  const before = read(JSON.stringify(tree));
  expect(edits(tree).length).toBeGreaterThan(40);
  expect(edits(tree).filter((edit) => changesBetween(before, read(JSON.stringify(edit))).length === 0)).toEqual([]);
});

test.each([
  [
    "pull_request",
    { pull_request: { types: ["synchronize", "reopened", "opened", "labeled"] } },
    "a pull request that is labeled",
  ],
  [
    { pull_request: { branches: ["main"] } },
    { pull_request: { branches: ["main", "dev"] } },
    "a pull request into `dev`",
  ],
  [{ push: { branches: ["**", "!docs"] } }, { push: { branches: ["**"] } }, "every push to `docs`"],
  [{ push: { branches: ["main"] } }, { push: { branches: ["main"], tags: ["v[0-9]+"] } }, "a tag `v[0-9]+`"],
])("a trigger that goes from %j to %j is costed", (before, after, words) => {
  expect(changesBetween(workflow(before, { a: GPU }), workflow(after, { a: GPU }))[0]).toBe(
    `\`a\` now runs on ${words}, up to 60 more GPU-minutes.`,
  );
});

const [A, B] = [
  { key: "a", command: "a" },
  { key: "b", command: "b" },
];

test.each([
  [
    [A, { ...B, depends_on: "a" }],
    [A, { ...B, depends_on: [{ step: "a", allow_failure: true }] }],
    "`b`: `depends_on` gains `a (may fail)`, and loses `a`.",
  ],
  [[A, "wait", { ...B, depends_on: [] }], [A, { ...B, depends_on: [] }, "wait"], "`wait`: `depends_on` gains `b`."],
  [[{ group: "G", steps: [A] }, B], [{ group: "G", steps: [A, B] }], "`b`: `group` is now `G`."],
  [
    [{ ...A, plugins: ["docker#v1"] }],
    [{ ...A, plugins: ["docker"] }],
    "**Moved pin** of `docker`: from `v1` to no fixed version.",
  ],
  [
    [{ ...A, plugins: ["a#1", "b#1"] }],
    [{ ...A, plugins: { "b#1": null, "a#1": null } }],
    "`a`: its plugins are in another order.",
  ],
  [[{ ...A, agents: { tag: "a" } }], [{ ...A, agents: ["tag=b"] }], "`a`: `agents.tag` changes from `a` to `b`."],
])("on Buildkite, %j to %j", (before, after, sentence) => {
  expect(changesBetween(read(JSON.stringify({ steps: before })), read(JSON.stringify({ steps: after })))).toEqual([
    sentence,
  ]);
});

test.each([
  [{}, "every build"],
  [{ if: "build.pull_request.repository.fork != true" }, "every build (except from a fork)"],
  [{ if: "build.source == 'webhook'" }, "every push and every pull request"],
  [{ if: "build.merge_queue.base_branch != null" }, "the merge queue"],
])("a Buildkite file names no triggers, so a new step with %j runs on %s", (keys, builds) => {
  const [before, after] = [[A], [A, { ...B, ...keys }]].map((steps) => read(JSON.stringify({ steps })));
  expect(changesBetween(before, after)).toEqual([`\`b\` is new. It runs on ${builds}.`]);
});

test("a moved pin is said once, and not again as a changed step", () => {
  const using = (ref) => ({ a: { steps: [{ uses: `a/b@${ref}` }] }, b: { steps: [{ uses: `a/b@${ref}` }] } });
  expect(between(using("v1"), using("c".repeat(40)))).toEqual(["**Moved pin** of `a/b`: from `v1` to `cccccccccccc`."]);
});

test("a step that goes back to a version that another still uses is not lost", () => {
  const using = (...refs) => ({ a: { steps: refs.map((ref) => ({ uses: `a/b@${ref}` })) } });
  expect(between(using("v1", "v2", "v2"), using("v1", "v1", "v2"))).toEqual([
    "**Moved pin** of `a/b`: from `v2` to `v1`.",
  ]);
});

test("triggers and their filters", () => {
  expect(
    changesBetween(
      workflow({ push: { paths: ["a"] } }),
      workflow({ push: { paths: ["a", "b"] }, schedule: [{ cron: "0 3 * * *" }] }),
    ),
  ).toEqual([
    "`test` now runs on every scheduled run.",
    "Trigger `push`: `paths` gains `b`.",
    "**New trigger** `schedule 0 3 * * *`.",
  ]);
});

test("Buildkite's steps, plugins and secrets", () => {
  const pipeline = (keys) =>
    read(
      JSON.stringify({
        steps: [{ key: "a", command: "make", agents: { queue: "gpu" }, timeout_in_minutes: 20, ...keys }],
      }),
    );
  const before = pipeline({ if: "build.pull_request.id == null", plugins: [{ "docker#v5.0.0": { image: "a" } }] });
  expect(
    changesBetween(before, pipeline({ secrets: ["TOKEN"], plugins: [{ "docker#v5.1.0": { image: "a" } }] })),
  ).toEqual([
    "`a` now runs on every pull request, up to 20 more GPU-minutes.",
    "**New secret** `TOKEN`, read by `a`.",
    "**Moved pin** of `docker`: from `v5.0.0` to `v5.1.0`.",
    "`a`: `secrets` is now `[TOKEN]`.",
    "`a`: `if` is removed.",
  ]);
});

test.each([
  ["vars.A", "vars.A && (vars.B || vars.C)", "now also requires `vars.B || vars.C`"],
  ["vars.A && vars.B && vars.C", "vars.B", "no longer requires `vars.A && vars.C`"],
  [
    "vars.A || vars.B",
    "vars.A || vars.B && vars.C",
    "changes from `vars.A || vars.B` to `vars.A || (vars.B && vars.C)`",
  ],
  ["vars.A", "vars.A && always()", "changes from `vars.A` to `vars.A && always()`"],
])("a condition that goes from %s to %s", (before, after, words) => {
  expect(between({ a: { if: before } }, { a: { if: after } })).toEqual([`\`a\`: \`if\` ${words}.`]);
});

test.each([
  ["make", "set +o pipefail\nmake", "gains the line `set +o pipefail`"],
  ["make\na\nb", "make\nc\nd\nb", "gains the lines `c` and `d`, and loses the line `a`"],
  ["make\na\nb\nc\nd", "make", "loses 4 lines (the first is `a`)"],
  ["make\na\nb", "make\nb\na\nc", "gains the line `c`, and has lines in another order"],
  ["make\na\nb", "make\nb\na\nb", "gains the line `b`"],
  ["make\na", "make\n  a", "has lines with other white space"],
])("a script without a name that goes from %j to %j", (before, after, words) => {
  expect(between({ a: { steps: [{ run: before }] } }, { a: { steps: [{ run: after }] } })).toEqual([
    `\`a\`: in the step \`make\`, \`run\` ${words}.`,
  ]);
});
