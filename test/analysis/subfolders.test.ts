import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lanewright, scratch, writeFiles } from "../support/cli";
import { repositoryAt } from "../support/git";

const SMALL = "on: push\njobs:\n  a:\n    runs-on: ubuntu-24.04\n    steps:\n      - run: make\n";
const OLD = ".github/workflows/disabled/old.yml";
const FILES = { ".github/workflows/ci.yml": SMALL, [OLD]: SMALL.replace("ubuntu-24.04", "self-hosted") };

test.each([["check"], ["check ."], ["check .github/workflows"], ["plan --event push"], ["graph"], ["import"]])(
  "%s passes over a subfolder of .github/workflows",
  async (command) => {
    const { exitCode, all } = await lanewright(command.split(" "), { cwd: scratch(FILES), all: true });
    expect(all).not.toMatch(/\bold\b/);
    expect(exitCode).toBe(0);
  },
);

test("a subfolder is read if it is named, and those of .buildkite always are", async () => {
  const cwd = scratch({ ...FILES, ".buildkite/nightly/gpu.yml": "steps: [{ command: a, agents: { queue: gpu } }]\n" });
  expect((await lanewright(["check", ".github/workflows/disabled"], { cwd })).stdout).toContain(OLD);
  expect((await lanewright(["check"], { cwd })).stdout).toContain("nightly/gpu.yml");
});

test("diff takes a move into a subfolder for a removal", async () => {
  const cwd = scratch(FILES);
  const { git, commit } = repositoryAt(cwd);
  git("init", "--quiet", "--initial-branch=main");
  commit();
  renameSync(join(cwd, ".github/workflows/ci.yml"), join(cwd, ".github/workflows/disabled/ci.yml"));
  writeFiles(cwd, { [OLD]: "jobs: [" });
  const { exitCode, stdout } = await lanewright(["diff"], { cwd });
  expect(stdout.match(/^### .*/gm)).toEqual(["### `.github/workflows/ci.yml` (removed)"]);
  expect(exitCode).toBe(0);
});
