import { text } from "node:stream/consumers";
import * as z from "zod";
import { parseFlags } from "../../common/command";
import { InputError, messageOf } from "../../common/errors";
import { BUILDKITE_LIMITS } from "../../common/limits";
import { buildkiteAgent } from "../host/buildkite";
import { createHost } from "../host/host";
import { readSpec } from "../host/read-spec";
import { fillSteps } from "./fill";
import { matrixSpec } from "./spec";

export const usage = `
Usage: lanewright matrix --spec FILE < CELLS

Uploads a lane's Buildkite steps once for each object in a JSON list, and prints their keys.

Example: echo '[{"model":"small"}]' | lanewright matrix --spec .lanewright/sweep/run.json
`;

export async function run(args: string[]): Promise<number> {
  const { values } = parseFlags({ args, options: { spec: { type: "string" } } });
  const spec = readSpec(values.spec, matrixSpec);
  const steps = fillSteps(spec, readCells(await text(process.stdin), spec.lane));
  const { jobsPerBuild, jobsPerUpload } = BUILDKITE_LIMITS;
  if (steps.length > jobsPerBuild) {
    throw new InputError(
      `The matrix of lane "${spec.lane}" makes ${steps.length} jobs, and a Buildkite build holds ${jobsPerBuild}. Split it between builds.`,
    );
  }
  if (steps.length === 0) createHost().log(`Lane "${spec.lane}" is skipped: its matrix is empty.`);
  // Each upload lands right after this job, so the last part goes first.
  for (let start = Math.floor((steps.length - 1) / jobsPerUpload) * jobsPerUpload; start >= 0; start -= jobsPerUpload) {
    await buildkiteAgent(["pipeline", "upload"], {
      input: JSON.stringify({ ...spec.pipeline, steps: steps.slice(start, start + jobsPerUpload) }),
    });
  }
  process.stdout.write(`${steps.map(({ key }) => key).join(" ")}\n`);
  return 0;
}

function readCells(json: string, lane: string): Record<string, unknown>[] {
  try {
    return z.array(z.looseObject({})).parse(JSON.parse(json));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new InputError(
      `The matrix of lane "${lane}" must be a JSON list of objects, such as [{"model":"small"}]. ${cause}`,
    );
  }
}
