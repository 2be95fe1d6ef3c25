import type { Command } from "../common/command";

interface Entry {
  readonly summary: string;
  readonly load: () => Promise<Command>;
}

/** Each command's code loads on demand, so that none pays for another's libraries. */
export const AUTHORING_COMMANDS: Readonly<Record<string, Entry>> = {
  init: { summary: "Set a repository up, with one small pipeline", load: () => import("./init/init") },
  import: { summary: "Turn existing workflows and pipelines into TypeScript", load: () => import("./import/import") },
  synth: { summary: "Write the workflows, pipelines and runtime", load: () => import("./synth") },
  pin: { summary: "Pin actions to commits, and write typed builders for them", load: () => import("./pin/pin") },
  plan: { summary: "Say what an event would run, where and why", load: () => import("./plan/command") },
  check: { summary: "Find the mistakes that linters miss", load: () => import("./check") },
  diff: { summary: "Say what a change does to CI, for its reviewer", load: () => import("./diff/command") },
  graph: { summary: "Draw a pipeline's lanes in Mermaid", load: () => import("./graph") },
  projenrc: { summary: "Run .projenrc.ts, as npx projen does", load: () => import("./projenrc") },
};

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
