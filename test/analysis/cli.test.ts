import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lanewright, scratch, writeFiles } from "../support/cli";
import { repositoryAt } from "../support/git";

const WORKFLOW = `on: [push, workflow_dispatch]
concurrency: { group: "\${{ github.ref }}", cancel-in-progress: true }
jobs:
  build:
    runs-on: ubuntu-latest
    outputs: { gpu: "\${{ steps.a.outputs.gpu }}" }
    steps: [{ id: a, run: make }]
  train:
    needs: build
    if: needs.build.outputs.gpu == 'yes' || github.event_name == 'schedule'
    runs-on: [self-hosted, a100]
    timeout-minutes: 30
    steps: [{ run: make train }]
`;
const FILE = ".github/workflows/ci.yml";

test("check counts a pipeline that is invalid", async () => {
  const steps = "steps:\n  - { key: same, command: a }\n  - { key: same, command: b }\n";
  const { stderr } = await lanewright(["check", ".buildkite"], { cwd: scratch({ ".buildkite/pipeline.yml": steps }) });
  expect(stderr).toContain("1 error and 0 warnings in 1 pipeline.");
});

test("many files give what each gives alone", async () => {
  const texts = [WORKFLOW, "on: push\njobs: { a: { steps: 1 } }\n", "other: kind\n"];
  const names = Array.from({ length: 9 }, (_, place) => `many/${String(place).padStart(3, "0")}.yml`);
  const cwd = scratch(Object.fromEntries(names.map((name, place) => [name, texts[place % 3]])));
  const check = async (...paths) =>
    JSON.parse((await lanewright(["check", "--format=json", ...paths], { cwd })).stdout);
  const alone = [await check(names[0]), await check(names[1]), []];
  expect([alone[0].length > 0, alone[1][0].rule]).toEqual([true, "invalid-file"]);
  expect(await check("many")).toEqual(
    names.flatMap((file, place) => alone[place % 3].map((one) => ({ ...one, file }))),
  );
});

const config = (
  laneOptions,
  rest = "",
) => `import { defineConfig, event, lane, pipeline, push, runner, sh, waive } from "lanewright";
const gpu = runner.gpu("big", { vendor: "nvidia", gpus: 4 });
const train = lane("train", { runsOn: gpu, steps: [sh\`make\`], ${laneOptions} });
export default defineConfig({ pipelines: [pipeline("nightly", { on: [push()], lanes: [train] })], ${rest} });
`;

function repository(files) {
  const cwd = scratch({ ".gitignore": "node_modules\n", ...files });
  const { git, commit } = repositoryAt(cwd);
  git("init", "--quiet", "--initial-branch=main");
  commit();
  return { cwd, git, commit, run: (...args) => lanewright(args, { cwd }) };
}

test("plan reads a workflow saved with a BOM and CRLF, and prints words or JSON", async () => {
  const cwd = scratch({
    [FILE]: `\uFEFF${WORKFLOW.replaceAll("\n", "\r\n")}`,
    "event.json": '\uFEFF{"ref":"refs/heads/dev"}',
  });
  const json = await lanewright(["plan", FILE, "--event", "push", "--payload", "event.json", "--format", "json"], {
    cwd,
  });
  expect(JSON.parse(json.stdout)).toMatchObject({
    triggered: true,
    concurrency: { group: "refs/heads/dev", cancelInProgress: true },
    lanes: [
      { id: "build", status: "runs", runsOn: ["ubuntu-latest"] },
      {
        id: "train",
        status: "depends",
        runsOn: ["self-hosted", "a100"],
        reason: "it depends on needs.build.outputs.gpu",
      },
    ],
  });
  const text = await lanewright(["plan", "ci", "--event", "push", "--output", "build.gpu=yes"], { cwd });
  expect(text.stdout).toContain("runs     train  on [self-hosted, a100], up to 30 GPU-minutes");
});

test.each([
  [["plan", FILE], "Name the event"],
  [["plan", "cj", "--event", "push"], 'Did you mean "ci"?'],
  [["plan", FILE, "--event", "push", "--var", "A"], "--var takes NAME=VALUE"],
  [["plan", FILE, "--event", "push", "--payload", FILE], "cannot be read as JSON"],
  [["plan", "bad.yml", "--event", "push"], "bad.yml:1:"],
  [["check", "gone.yml"], "There is no file gone.yml"],
  [["check", "--format", "jsno"], 'Did you mean "json"?'],
  [["diff"], "not in a git repository"],
])("%j is wrong usage", async (args, message) => {
  const { exitCode, stderr, stdout } = await lanewright(args, {
    cwd: scratch({ [FILE]: WORKFLOW, "bad.yml": "on: [" }),
  });
  expect([exitCode, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
});

test("check prints JSON, SARIF and annotations, and one unreadable file does not stop the others", async () => {
  const cwd = scratch({
    [FILE]: WORKFLOW,
    ".buildkite/a, b.yml": "steps: [",
    ".buildkite/compose.yml": "services: {}",
  });
  const [json, sarif, github] = await Promise.all(
    ["json", "sarif", "github"].map((format) => lanewright(["check", "--format", format], { cwd })),
  );
  expect(json.exitCode).toBe(1);
  expect(JSON.parse(json.stdout)).toMatchObject([
    { rule: "invalid-file", severity: "error", file: ".buildkite/a, b.yml", line: 1 },
    { rule: "cancels-protected-run", severity: "warning", file: FILE, line: 2 },
    { rule: "dead-condition", severity: "warning", file: FILE, line: 10 },
  ]);
  const [{ tool, results }] = JSON.parse(sarif.stdout).runs;
  expect(results.map(({ ruleIndex }) => tool.driver.rules[ruleIndex].id)).toEqual(results.map(({ ruleId }) => ruleId));
  expect(results[0].locations[0].physicalLocation.artifactLocation.uri).toBe(".buildkite/a%2C%20b.yml");
  expect(results[2].locations[0].physicalLocation.region).toEqual({
    startLine: 10,
    startColumn: 5,
    endLine: 10,
    endColumn: 76,
  });
  expect(tool.driver.rules.filter(({ fullDescription, help }) => !fullDescription.text || !help.text)).toEqual([]);
  expect(github.stdout.split("\n").map((line) => line.split("::")[1])).toEqual([
    "error title=invalid-file,file=.buildkite/a%2C b.yml,line=1",
    `warning title=cancels-protected-run,file=${FILE},line=2`,
    `warning title=dead-condition,file=${FILE},line=10`,
  ]);
  expect((await lanewright(["check", FILE, "--fail-on", "error"], { cwd })).exitCode).toBe(0);
});

test("synth stops at a finding that is an error, unless it is waived, and keeps counting a warning", async () => {
  const cwd = scratch({ "lanewright.config.ts": config('when: event.is("schedule")') });
  const refused = await lanewright(["synth"], { cwd });
  expect(refused.stderr).toMatch(/lanewright\.config\.ts:3:\d+: error: Lane "train" never runs.*\[dead-condition\]/);
  expect([refused.exitCode, existsSync(join(cwd, ".github"))]).toEqual([2, false]);

  const waived = 'when: event.is("schedule"), comment: waive("dead-condition", "The schedule comes next week.")';
  writeFiles(cwd, { "lanewright.config.ts": config(waived) });
  expect(await lanewright(["synth"], { cwd })).toMatchObject({
    exitCode: 0,
    stderr: expect.not.stringContaining("warning"),
  });
  // The pipeline itself is cached by now.
  writeFiles(cwd, { "lanewright.config.ts": config(waived, 'runners: [runner.selfHosted("bigg")]') });
  for (const _ of [1, 2]) expect((await lanewright(["synth"], { cwd })).stderr).toContain("1 warning");
  expect((await lanewright(["check"], { cwd })).stdout).toContain('Did you mean "bigg"?');
});

test("diff leaves out what the base has gained since, and says nothing of reformatting", async () => {
  const { cwd, git, commit, run } = repository({ [FILE]: WORKFLOW });
  git("branch", "topic");
  writeFiles(cwd, { [FILE]: WORKFLOW.replace("30", "90") });
  commit();
  git("switch", "--quiet", "topic");
  writeFiles(cwd, { [FILE]: `# A comment.\n${WORKFLOW}`.replaceAll("\n", "\r\n") });
  expect(await run("diff")).toMatchObject({ exitCode: 0, stdout: "" });
  writeFiles(cwd, { ".buildkite/new.yml": "steps: [{ key: a, command: make }]" });
  expect((await run("diff", "--base", "main")).stdout).toContain("### `.buildkite/new.yml` (new)\n\n- `a` is new.");
  expect((await run("diff", "--base", "nowhere")).stderr).toContain('no commit "nowhere"');
});

test("diff reads definitions that synth has not written yet, with their GPUs and paths", async () => {
  const { cwd, commit, run } = repository({ "lanewright.config.ts": config('paths: ["a/**"]') });
  await run("synth");
  commit();
  writeFiles(cwd, { "lanewright.config.ts": config('paths: ["a/**", "b/**"], timeout: "2h"') });
  const { stdout, stderr } = await run("diff");
  expect(stdout).toContain("`train` costs up to 240 more GPU-minutes on every push.");
  expect(stdout).toContain("`paths.train.push` gains `b/**`");
  expect(stderr).toContain("out of date");
});

test("diff and annotations name files from the repository's root, wherever they are run", async () => {
  const { cwd: root, commit } = repository({
    "tools/lanewright.config.ts": config("", 'outdir: ".."'),
    [FILE]: WORKFLOW,
  });
  const run = (...args) => lanewright(args, { cwd: join(root, "tools") });
  await run("synth");
  commit();
  writeFiles(root, { "tools/lanewright.config.ts": config('timeout: "2h"', 'outdir: ".."') });
  await run("synth");
  expect((await run("diff")).stdout).toContain("### `.github/workflows/nightly.yml`\n\n- `train` costs up to 240 more");
  expect((await run("check", "--format", "github")).stdout).toContain(`,file=${FILE},`);
});

test("diff looks into the lanes behind a selection step, and knows their runners", async () => {
  const source = (options) => `import { defineConfig, lane, pipeline, pullRequest, runner, sh } from "lanewright";
const big = runner.gpu("big", { vendor: "nvidia", gpus: 4, queue: "big" });
const train = lane("train", { runsOn: big, steps: [sh\`make\`], ${options} });
export default defineConfig({ pipelines: [pipeline("ci", { on: [pullRequest()], targets: ["buildkite"], selection: {}, lanes: [train] })] });
`;
  const { cwd, commit, run } = repository({ "lanewright.config.ts": source('paths: ["a/**"]') });
  await run("synth");
  commit();
  writeFiles(cwd, { "lanewright.config.ts": source('paths: ["a/**", "b/**"], timeout: "2h"') });
  const { stdout } = await run("diff");
  expect(stdout).toMatch(/`train` costs up to 240 more GPU-minutes on every pull request/);
  expect(stdout).toContain("`train`: `paths` gains `b/**`.");
});

test("graph shows the quotes and backslashes of a label that holds a variable", async () => {
  const cwd = scratch({ "p.yml": JSON.stringify({ steps: [{ label: 'Test "$OS" in C:\\new', command: "a" }] }) });
  expect((await lanewright(["graph", "p.yml"], { cwd })).stdout).toContain('"Test #34;#36;OS#34; in C:#92;new"');
});

test("graph keeps a label's text from being read as Mermaid", async () => {
  const cwd = scratch({
    "p.yml": JSON.stringify({
      steps: [{ label: 'a"] --> <b>', command: "a", agents: { queue: "gpu" } }, "wait", { block: "direction TB?" }],
    }),
  });
  expect((await lanewright(["graph", "p.yml"], { cwd })).stdout.split("\n").slice(1, 6)).toEqual([
    '  n0["a#34;] --#62; #60;b#62;<br>1 GPU"]',
    '  n1(("wait"))',
    '  n2{{"#100;irection TB?"}}',
    "  n0 --> n1",
    "  n1 --> n2",
  ]);
});
