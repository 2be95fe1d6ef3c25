import { gzipSync } from "node:zlib";
import { InputError } from "../../common/errors";
import { GITHUB_LIMITS } from "../../common/limits";
import type { Platform } from "../host/run-facts";

// GitHub allows a job 1 MB of outputs, which it counts in UTF-16.
const GITHUB_OUTPUT_LENGTH = 500_000;
// Under the limit on meta-data, since GNU gzip packs a matrix some 8% less tightly than Node.js does.
const BUILDKITE_PACKED_BYTES = 88_000;

/** Refuses a scored matrix that the platform could not hand to the next lane. */
export function checkSize(platform: Platform, jobs: number, matrix: string): void {
  if (platform === "github") checkForGithub(jobs, matrix);
  if (platform === "buildkite") checkForBuildkite(jobs, matrix);
}

function checkForGithub(jobs: number, { length }: string): void {
  const { matrixJobs } = GITHUB_LIMITS;
  if (jobs > matrixJobs) {
    throw new InputError(
      `The matrix has ${jobs} jobs, and a GitHub matrix has room for ${matrixJobs}. Print fewer, or split the sweep.`,
    );
  }
  if (length > GITHUB_OUTPUT_LENGTH) {
    throw new InputError(
      `The matrix is ${length} characters long, and GitHub passes on ${GITHUB_OUTPUT_LENGTH}. Keep large values in files.`,
    );
  }
}

/** A lane publishes a long output with gzip and base64. Tokens do not shrink, so this limit comes before that on jobs. */
function checkForBuildkite(jobs: number, matrix: string): void {
  const bytes = gzipSync(matrix).toString("base64").length;
  if (bytes <= BUILDKITE_PACKED_BYTES) return;
  const room = Math.floor((jobs * BUILDKITE_PACKED_BYTES) / bytes);
  throw new InputError(
    `The matrix has ${jobs} jobs, and Buildkite's 100 kB of meta-data has room for about ${room} like these. Print fewer, split the sweep, or keep large values in files.`,
  );
}
