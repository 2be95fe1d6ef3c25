/** Summaries of the commands that run as the very bundles that synth vendors. */
export const RUNTIME_COMMANDS: Readonly<Record<string, string>> = {
  changes: "Tell a workflow which path filters match",
  matrix: "Upload a computed matrix to Buildkite",
  gpu: "Prove that this runner's GPUs are there, healthy and free",
  priority: "Score a matrix of jobs by a policy",
  monitor: "Supervise a training run, and resume it when it fails",
  gate: "Run a release gate on a scheduler or on this machine",
  commands: "Carry out a pull request comment such as /ci run",
  select: "Choose and upload the lanes of a Buildkite build",
  runners: "Dispatch queued jobs by score, or ask which runners are online",
  sweep: "Plan a benchmark sweep, or gather its results",
  retry: "Run a command again after a named failure",
  rerun: "Run a workflow's lanes again after a lost runner",
  cost: "Report a run's queue times and GPU-minutes",
};
