/** Limits that GitHub documents. */
export const GITHUB_LIMITS = {
  matrixJobs: 256,
  hostedJobMinutes: 6 * 60,
  selfHostedJobMinutes: 5 * 24 * 60,
  tokenMinutes: 24 * 60,
} as const;

/** Limits that Buildkite documents. */
export const BUILDKITE_LIMITS = {
  jobsPerUpload: 500,
  jobsPerBuild: 4000,
  keyLength: 100,
  concurrencyGroupLength: 200,
  matrixJobs: 50,
  matrixDimensions: 6,
  matrixValues: 25,
  matrixValueBytes: 128,
  automaticRetries: 10,
  metaDataBytes: 100 * 1024,
} as const;
