import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import {
  artifact,
  cache,
  checkout,
  docker,
  hashFiles,
  lane,
  pipeline,
  pullRequest,
  queue,
  runner,
  secrets,
  setupNode,
  setupPython,
  setupUv,
  sh,
  text,
} from "lanewright";
import { describe, expect, test } from "vitest";
import { lanewright, repositoryRoot, scratch } from "../support/cli";
import { projectWith } from "../support/project";
import { sample } from "../support/sample-pipeline";

async function copyOf(folder) {
  const root = scratch();
  cpSync(join(repositoryRoot, folder, ".github"), join(root, ".github"), { recursive: true });
  await execa("git", ["init", "--quiet"], { cwd: root });
  return root;
}

// The built-in steps and options that no ready pipeline uses.
function everyStep() {
  const wheel = artifact("wheel", { folder: "dist" });
  const image = docker.build({
    context: ".",
    pushTo: "registry.example/train",
    cache: { registry: "registry.example/train:cache" },
  });
  const login = docker.login({ registry: "registry.example", username: "ci", password: secrets("TOKEN") });
  const tools = [
    setupNode({ "node-version": 24 }),
    setupPython(),
    setupUv(),
    cache({ path: ".venv", key: text`venv-${hashFiles("uv.lock")}` }),
  ];
  const build = lane("build", {
    runsOn: runner.hosted("ubuntu-24.04"),
    github: { environment: "images" },
    matrix: { n: [1, 2] },
    steps: [
      checkout(),
      tools,
      login,
      image,
      docker.push(image.outputs.image, "registry.example/train:latest"),
      wheel.upload(),
    ],
  });
  const amd = runner.gpu("mi300", { vendor: "amd", gpus: 8, caches: { HF_HOME: "/mnt/hf" } });
  const run = lane("run", {
    runsOn: amd,
    concurrency: queue("rack"),
    steps: [wheel.download(), docker.run("python:3", sh`pytest`, { asImageUser: true })],
  });
  return pipeline("steps", {
    on: [pullRequest()],
    lanes: [
      build,
      run,
      [amd, runner.gpu("h100", { vendor: "nvidia", gpus: 1 })].map((runsOn, place) =>
        lane(`inside-${place}`, { runsOn, container: `python@sha256:${"0".repeat(64)}`, steps: [sh`pytest`] }),
      ),
    ],
  });
}

describe.each([
  ["the ready pipelines", () => copyOf("generated")],
  ["this repository's own workflows", () => copyOf(".")],
  ["the other steps", () => projectWith([sample, everyStep()])],
])("%s", (_, repository) => {
  test("pass actionlint, with shellcheck", async () => {
    await execa("shellcheck", ["--version"]);
    expect(await execa("actionlint", ["-oneline"], { cwd: await repository(), reject: false })).toMatchObject({
      stdout: "",
      stderr: "",
      exitCode: 0,
    });
  });

  test("pass zizmor, with no waiver but the two that are allowed, each with its reason", async () => {
    const folder = join(await repository(), ".github/workflows");
    const { stdout } = await execa("zizmor", [
      "--offline",
      "--no-config",
      "--format",
      "json",
      "--no-exit-codes",
      folder,
    ]);
    expect(
      JSON.parse(stdout).map(({ ident, locations }) => `${ident}: ${locations[0].concrete.feature.slice(0, 80)}`),
    ).toEqual([]);
    const waivers = readdirSync(folder).flatMap(
      (file) => readFileSync(join(folder, file), "utf8").match(/zizmor: ignore.*/g) ?? [],
    );
    expect(
      waivers.filter((waiver) => !/^zizmor: ignore\[(dangerous-triggers|secrets-outside-env)\] .{12,}/.test(waiver)),
    ).toEqual([]);
  });
});

test("the shell scripts that are written by hand pass shellcheck", async () => {
  const inRepository = execa({ cwd: repositoryRoot, reject: false });
  // The wrapper's parts share variables, so its own test checks them joined.
  const leftOut = [":!generated", ":!*/fixtures/*", ":!src/runtime/gate/wrapper"];
  const { stdout: scripts } = await inRepository("git", ["ls-files", "*.sh", ".ci/run", ...leftOut]);
  expect(scripts).toContain("src/runtime/buildkite/lane.sh");
  expect(await inRepository("shellcheck", ["--external-sources", ...scripts.split("\n")])).toMatchObject({
    stdout: "",
    exitCode: 0,
  });
});

test("this repository's own workflows are what its definitions make", async () => {
  expect(await lanewright(["synth", "--check"], { cwd: repositoryRoot })).toMatchObject({ stdout: "", exitCode: 0 });
});
