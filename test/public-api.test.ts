import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { repositoryRoot, scratch } from "./support/cli";

const SHARED = `
import { allGreen, artifact, buildkite, defineConfig, input, lane, manual, pipeline, reusable, runner, sh, trainingStack, vars } from "lanewright";
import type { Buildable, Given, LaneOptions, RunsOn, Steps } from "lanewright";

export const hosted = runner.hosted("ubuntu-24.04");
export const either = hosted.orElse(hosted, { when: vars("OFF") });
export const byHand = manual({ inputs: { model: input.string() } });
export const called = reusable();
export const wheel = artifact("wheel", { folder: "dist" });
export const pytest = (folder: Given<string>) => sh\`pytest \${folder}\`;
export const testLane = (runsOn: RunsOn, steps: Steps, needs: Buildable[], more: Partial<LaneOptions>) =>
  lane("test", { runsOn, steps, needs, ...more });
export const others = [allGreen(), buildkite.wait()];
export const ci = pipeline("ci", { on: [called], lanes: [testLane(either, [pytest(byHand.inputs.model)], others, {})] });
export const stack = trainingStack({ directory: ".", cuda: "12.6", cpu: { checks: {} }, gpu: { checks: {} } });
export default defineConfig({ pipelines: [ci, stack] });
`;

test("a project that writes declarations, as projen's do, can name what it exports and what its helpers take", async () => {
  const cwd = scratch({ "shared.ts": SHARED, "package.json": '{ "type": "module" }' });
  for (const part of ["package.json", "dist/types"])
    cpSync(join(repositoryRoot, part), join(cwd, "node_modules/lanewright", part), { recursive: true });
  symlinkSync(join(repositoryRoot, "node_modules/zod"), join(cwd, "node_modules/zod"));
  const flags = ["--declaration", "--emitDeclarationOnly", "--strict", "--skipLibCheck", "--module", "nodenext"];
  const tsc = join(repositoryRoot, "node_modules/.bin/tsc");
  const { exitCode, all } = await execa(tsc, [...flags, "shared.ts"], { cwd, all: true, reject: false });
  expect([exitCode, all]).toEqual([0, ""]);
});
