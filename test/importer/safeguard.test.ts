import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { readPipelineFile } from "../../src/analysis/read";
import { mapValues } from "../../src/common/objects";
import { describeTemplateInput } from "../../src/importer/buildkite/template-input";
import { meansSameAsSh } from "../../src/importer/safeguard/same-as-sh";
import { lanewright, writeFiles } from "../support/cli";
import { typeErrors, userRepository } from "../support/user-repository";

const workflow = (name, on = "pull_request") => `on: ${on}
env: { REGISTRY: registry.example.com/team, IMAGE: trainer-with-a-long-name }
jobs:
  ${name}:
    runs-on: L20x8
    strategy: { matrix: { torch: ["2.12", "2.13"] } }
    steps:
      - name: Install the package
        run: pip install --no-deps --editable . --requirement requirements-test.txt
      - run: pytest tests/${name} --torch \${{ matrix.torch }}
      - run: echo \${{ github.event.pull_request.title }}
`;
const BUILDKITE = `steps:
  - label: Kernels
    command: pytest tests/kernels
    agents: { queue: gpu_4 }
`;
const FILES = {
  ".github/workflows/a.yml": workflow("a"),
  ".github/workflows/b.yml": workflow("b", "{ pull_request: { paths: [b/**] } }"),
  ".buildkite/pipeline.yml": BUILDKITE,
};

async function imported(files = FILES, { declares = true } = {}) {
  const root = userRepository(files);
  const read = (path) => readFileSync(join(root, path), "utf8");
  const edit = (path, from, to) => writeFiles(root, { [path]: read(path).replace(from, to) });
  const run = (...args) => lanewright(args, { cwd: root });
  expect(await run("import")).toMatchObject({ exitCode: 0 });
  if (declares) {
    edit("ci/shared.ts", '"L20x8")', '"L20x8", { vendor: "nvidia", gpus: 8 })');
    edit("ci/pipeline.ts", '"gpu_4")', '"gpu_4", { vendor: "nvidia", gpus: 4 })');
  }
  return { root, read, edit, run, yaml: (path) => parse(read(path)) };
}

test("import shares what repeats, takes the YAML over, and adds the check that it is current", async () => {
  const { read, edit, run, yaml } = await imported(FILES, { declares: false });
  expect([read("ci/shared.ts"), read("ci/a.ts")]).toMatchSnapshot();
  expect(read(".github/workflows/pipeline-review.yml")).toContain("synth --check");
  edit("ci/shared.ts", "--no-deps", "--quiet");
  expect(await run("synth")).toMatchObject({ exitCode: 0 });
  expect(yaml(".github/workflows/b.yml").jobs.b.steps[0].run).toContain("--quiet");
});

test("nothing changes until every runner is declared", async () => {
  const { read, run } = await imported(FILES, { declares: false });
  const before = read("ci/shared.ts");
  const { exitCode, stderr } = await run("safeguard");
  expect([exitCode, read("ci/shared.ts")]).toEqual([2, before]);
  expect(stderr).toMatch(/ci\/shared.ts:\d+ +runner.labelled\("L20x8"\)/);
  expect(stderr).toMatch(/ci\/pipeline.ts:\d+ +runner.queue\("gpu_4"\)/);
});

test("one command turns the safeguards on, on both targets, and lists what is left", async () => {
  const { root, read, edit, run, yaml } = await imported();
  edit("ci/a.ts", /^[^]*$/, (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  const { exitCode, stdout, stderr } = await run("safeguard");
  expect(exitCode).toBe(0);
  expect(stdout).toContain("no longer runs on a fork's pull request");
  expect(stdout).not.toMatch(/more GPU-minutes|is removed/);
  expect(stderr).toMatch(/unsafeScript .*\n {2}ci\/a.ts:\d+/);
  expect(stderr).toContain("require a-green.");
  expect(read("ci/a.ts")).toMatch(/^\uFEFF[^]*sh`pytest tests\/a --torch \$\{matrix.torch\}`[^]*\r\n$/);

  const { a, "a-green": green } = yaml(".github/workflows/a.yml").jobs;
  expect(a).toMatchObject({ "runs-on": "L20x8", "timeout-minutes": 60, if: expect.stringContaining("head.repo") });
  expect([...a.steps, ...green.steps].map(({ name }) => name)).toEqual(
    expect.arrayContaining(["Prove the GPUs", "Fail for want of approval"]),
  );
  expect(Object.keys(yaml(".github/workflows/b.yml").jobs)).toEqual(["b", "b-approval"]);
  expect(yaml(".buildkite/pipeline.yml").steps).toMatchObject([
    { command: "pytest tests/kernels", timeout_in_minutes: 60, if: "build.pull_request.repository.fork != true" },
    { if: "build.pull_request.repository.fork == true", command: expect.stringContaining("exit 1") },
  ]);
  expect(yaml(".buildkite/pipeline.yml").steps[0].plugins).toEqual([
    { "./.lanewright/pipeline/gpu-check": { vendor: "nvidia", count: 4 } },
  ]);
  expect(stdout).toMatch(/`Kernels`: `GPU check` is now/);
  expect(await typeErrors(root, ["lanewright.config.ts"])).toEqual([]);
  expect(await run("synth", "--check")).toMatchObject({ exitCode: 0 });
  expect((await run("safeguard")).stderr).toContain("No pipeline is left");
});

test("a pipeline that is named goes first, and the others follow later", async () => {
  const { read, run } = await imported();
  const hasDefaults = () =>
    ["a", "b"].map((name) => read(`.github/workflows/${name}.yml`).includes("contents: read\n\n"));
  expect(await run("safeguard", "b")).toMatchObject({ exitCode: 0 });
  expect(hasDefaults()).toEqual([false, true]);
  expect(await run("safeguard")).toMatchObject({ exitCode: 0 });
  expect(hasDefaults()).toEqual([true, true]);
});

test("a pipeline whose meaning would change stays as imported, with the reason", async () => {
  const windows = "on: push\njobs:\n  win:\n    runs-on: windows-2025\n    steps:\n      - run: Get-ChildItem\n";
  const { read, run } = await imported({ ...FILES, ".github/workflows/win.yml": windows });
  const before = read(".github/workflows/win.yml");
  const { exitCode, stderr } = await run("safeguard");
  expect([exitCode, read(".github/workflows/win.yml")]).toEqual([1, before]);
  expect(stderr).toMatch(/ci\/win.ts:\d+:\d+: error: Lane "win" runs on Windows[^]*on for 3 of 4 pipelines/);
});

test("a pipeline that cannot take its all-green lane holds no other back", async () => {
  const labelled = workflow("c", "{ pull_request: { types: [synchronize, edited] } }").replace(
    "    runs-on:",
    "    if: github.event.action != 'edited'\n    runs-on:",
  );
  const { run } = await imported({ ...FILES, ".github/workflows/c.yml": labelled });
  const { exitCode, stderr } = await run("safeguard");
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/ci\/c.ts:\d+:\d+: error: Lane "c" is skipped when[^]*on for 3 of 4 pipelines/);
});

test("no check is to be required of a workflow that ignores new commits", async () => {
  const onLabel = workflow("c", "{ pull_request: { types: [labeled] } }");
  const { run } = await imported({ ...FILES, ".github/workflows/c.yml": onLabel });
  expect((await run("safeguard")).stderr).toContain("require a-green.");
});

test("a Buildkite step still runs where one that it depends on is skipped", async () => {
  const steps = `${BUILDKITE}    depends_on: release
  - { block: Release?, key: release, if: build.branch != "main", depends_on: [] }
`;
  const { run, edit, yaml } = await imported({ ...FILES, ".buildkite/pipeline.yml": steps });
  expect(await run("safeguard")).toMatchObject({ exitCode: 0 });
  expect(yaml(".buildkite/pipeline.yml").steps[0]).toMatchObject({
    if: "build.pull_request.repository.fork != true",
    depends_on: ["release"],
  });

  // As 0.1.0 imported it.
  edit(
    "ci/pipeline.ts",
    /^[^]*$/,
    `import { buildkite, pipeline } from "lanewright";
const warm = buildkite.command({ key: "warm", when: buildkite.build.branch.is("main"), command: "warm" });
const lanes = [warm, buildkite.command({ key: "test", needs: [warm], command: "pytest" })];
export default pipeline("pipeline", { imported: true, targets: ["buildkite"], lanes });
`,
  );
  expect(await run("safeguard")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('Write depends_on: ["warm"] in place of needs'),
  });
});

test("safeguard puts no Buildkite step behind a block step, and keeps a condition on an uploaded variable", async () => {
  const steps = `${BUILDKITE}    key: image
  - { block: Run the long tests?, key: ask, depends_on: image }
  - { key: long, command: pytest long, depends_on: ask }
  - { key: short, command: pytest short, depends_on: image }
  - { key: report, command: report, depends_on: short, if: '"\${MODE}" == "auto"' }
`;
  const { run, read, yaml } = await imported({ ...FILES, ".buildkite/pipeline.yml": steps });
  expect(read("ci/pipeline.ts")).toContain("needs: [ask]");
  expect(await run("safeguard")).toMatchObject({ exitCode: 0 });
  const byKey = Object.fromEntries(yaml(".buildkite/pipeline.yml").steps.map((step) => [step.key, step]));
  expect(["long", "short", "report"].map((key) => [byKey[key].depends_on].flat())).toEqual([
    ["ask"],
    ["image", "image-approval"],
    ["short", "short-approval"],
  ]);
  expect(byKey.report.if).toContain('"${MODE}" == "auto"');
});

test("a fork fails for a step that depends on a group which its changes leave out", async () => {
  const steps = `steps:
  - { group: Image, key: image, if_changed: docker/**, steps: [{ command: build, agents: { queue: gpu_4 } }] }
  - { key: tests, command: pytest, depends_on: image, agents: { queue: gpu_4 } }
`;
  const { run } = await imported({ ...FILES, ".buildkite/pipeline.yml": steps });
  await run("safeguard");
  const flags = ["--event", "pull_request", "--fork", "--changed", "a.py", "--format", "json"];
  expect(JSON.parse((await run("plan", "pipeline", ...flags)).stdout).running).toEqual(["tests-approval"]);
});

test("the lanes that may miss their token's rights, or a GPU check, are named", async () => {
  const jobs = {
    comment: { steps: [{ uses: "actions/github-script@v8" }] },
    release: { steps: [{ run: "gh release create", env: { GH_TOKEN: "${{ secrets.GITHUB_TOKEN }}" } }] },
    push: { steps: [{ run: "git push" }] },
    granted: { permissions: { contents: "write" }, steps: [{ run: "git push" }] },
    reads: { steps: [{ uses: "actions/checkout@v5" }, { uses: "astral-sh/setup-uv@v7" }, { run: "make" }] },
    train: { "runs-on": ["self-hosted", "nvidia"], steps: [{ run: "make" }] },
  };
  const text = JSON.stringify({ on: "push", jobs: mapValues(jobs, (job) => ({ "runs-on": "ubuntu-24.04", ...job })) });
  const { run } = await imported({ ...FILES, ".github/workflows/bot.yml": text });
  const { stderr } = await run("safeguard");
  expect(stderr).toMatch(/can now only read.*\n {2}bot: comment, release, push\n\n/);
  expect(stderr).toMatch(/get no GPU check.*\n {2}bot: train\n\n/);
});

test("check finds forks on a declared Buildkite queue until the safeguards are on", async () => {
  const { run } = await imported();
  const findsForks = async () => /ci\/pipeline.ts.*\n?.*a fork's code runs in 1 step/.test((await run("check")).stdout);
  expect(await findsForks()).toBe(true);
  await run("safeguard");
  expect(await findsForks()).toBe(false);
});

test("a template's input is named as that, stays as it is, and holds nothing back", async () => {
  const path = ".buildkite/test-amd.yaml";
  const list = "steps:\n  - { label: Kernels, agent_pool: mi325, commands: [pytest] }\n";
  const { read, run } = await imported({ ...FILES, [path]: list });
  const before = read(path);
  const { exitCode, stderr } = await run("safeguard");
  expect([exitCode, read(path)]).toEqual([0, before]);
  expect(stderr).toMatch(/test-amd.yaml stays as imported.*no key "agent_pool".*input of a template[^]*on for 3 of 3/);
  expect(await run("safeguard", "test-amd")).toMatchObject({ exitCode: 1 });
});

test.each([
  ["a misspelt key", { timout_in_minutes: 5 }],
  ["an unknown key beside agents", { agent_pool: "a", agents: { queue: "gpu" } }],
])("%s does not make a pipeline a template's input", (_, keys) => {
  const text = JSON.stringify({ steps: [{ command: "pytest", ...keys }] });
  expect(describeTemplateInput(readPipelineFile(".buildkite/a.yml", text).pipeline)).toBeUndefined();
});

test("no way to name a Buildkite step's agents leaves it open to forks", async () => {
  const steps = `agents: [queue=gpu_4]
steps:
  - { label: inherits, command: pytest }
  - { label: repeats, command: pytest, agents: { queue: gpu_4 } }
  - { label: variable, command: pytest, agents: { queue: $QUEUE } }
  - { label: variable in a list, command: pytest, agents: [queue=$QUEUE] }
  - { label: no queue, command: pytest, agents: { gpus: 4 } }
  - { label: matrix, command: pytest, agents: { queue: "{{matrix}}" }, matrix: [gpu_4, gpu_8] }
  - group: group
    steps: [{ label: list, command: pytest, agents: [queue=gpu_4] }]
`;
  const { run, yaml } = await imported({ ...FILES, ".buildkite/pipeline.yml": steps });
  const all = () => yaml(".buildkite/pipeline.yml").steps.flatMap((step) => step.steps ?? step);
  const tests = () => all().filter(({ command }) => command === "pytest");
  const before = tests().map(({ agents }) => agents);
  expect(await run("safeguard")).toMatchObject({ exitCode: 0 });
  expect(tests().map(({ agents }) => agents)).toEqual(before);
  expect(tests().map((step) => step.if)).toEqual(Array(7).fill("build.pull_request.repository.fork != true"));
  const declared = tests().filter((step) => step.timeout_in_minutes === 60);
  expect(declared.map(({ label }) => label)).toEqual(["inherits", "repeats", "list"]);
  expect(all().find(({ label }) => label === "fork-approval").env).toEqual({ BUILDKITE_SKIP_CHECKOUT: "true" });
});

test("a container that may lack bash keeps its pipeline as imported, and the error has the line of the edited file", async () => {
  const job = (image) => `on: push
jobs:
  build:
    runs-on: ubuntu-24.04
    strategy: { matrix: { image: [${image}] } }
    container: \${{ matrix.image }}
    steps: [{ run: make }]
`;
  const { read, run } = await imported({
    ...FILES,
    ".github/workflows/small.yml": job("debian:13, python:3.13-alpine"),
    ".github/workflows/large.yml": job("debian:13"),
  });
  const before = read(".github/workflows/small.yml");
  const { exitCode, stderr } = await run("safeguard");
  expect([exitCode, read(".github/workflows/small.yml")]).toEqual([1, before]);
  expect(stderr).toMatch(/runs in python:3.13-alpine, which may have no bash.*\n.*lane\("build"/);
  expect(stderr).toMatch(/bash in place of sh, so the images need it: build\.[^]*on for 4 of 5 pipelines/);
});

test("a lane that names sh keeps its Alpine image only where no step with bash is added", async () => {
  const job = (runner) => `on: push
jobs:
  build:
    runs-on: ${runner}
    container: alpine:3
    defaults: { run: { shell: sh } }
    steps: [{ run: make }]
`;
  const files = {
    ".github/workflows/hosted.yml": job("ubuntu-24.04"),
    ".github/workflows/own.yml": job("self-hosted"),
  };
  const { run } = await imported(files, { declares: false });
  expect((await run("safeguard")).stderr).toMatch(/ci\/own.ts:.*runs in alpine:3[^]*on for 1 of 2 pipelines/);
});

describe("an unsafeScript becomes sh only where both do the same", () => {
  const matrix = { word: ["fp8", 2.5], flags: ["-x -q"], some: ["a"], include: [{ word: "bf16", extra: "x" }] };
  const isSame = (run) => {
    const job = {
      "runs-on": "ubuntu-24.04",
      strategy: { matrix },
      steps: [{ run: run.replace(/<(.+?)>/g, "${{ $1 }}") }],
    };
    const { pipeline } = readPipelineFile(".github/workflows/a.yml", JSON.stringify({ on: "push", jobs: { job } }));
    return meansSameAsSh(pipeline.nodes[0].steps[0], pipeline.nodes[0], pipeline);
  };
  test.each([
    "test --dtype=<matrix.word> out/<matrix.word>.log",
    'docker pull "image:<github.sha>"',
    "echo <matrix.extra || 'none'>",
  ])("%s", (run) => expect(isSame(run)).toBe(true));

  test.each([
    "pytest <matrix.flags>",
    "pytest <matrix.extra>",
    "echo <github.head_ref>",
    "echo <env.NAME>",
    "echo '<matrix.word>'",
    "echo $NAME_<matrix.word>",
    "echo {1..<github.run_attempt>}",
    "NAME_<matrix.word>=1 make",
    "[[ $A =~ <matrix.word> ]]",
  ])("not %s", (run) => expect(isSame(run)).toBe(false));
});
