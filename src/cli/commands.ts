import type { Command } from "../common/command";

interface Entry {
  readonly summary: string;
  readonly load: () => Promise<Command>;
}

// Each command's code loads on demand, so that none pays for another's libraries.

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

export const RUNTIME_COMMANDS: Readonly<Record<string, Entry>> = {
  changes: { summary: "Tell a workflow which path filters match", load: () => import("../runtime/changes/command") },
  matrix: { summary: "Upload a computed matrix to Buildkite", load: () => import("../runtime/matrix/command") },
  gpu: {
    summary: "Prove that this runner's GPUs are there, healthy and free",
    load: () => import("../runtime/gpu/command"),
  },
  priority: { summary: "Score a matrix of jobs by a policy", load: () => import("../runtime/priority/command") },
  monitor: {
    summary: "Supervise a training run, and resume it when it fails",
    load: () => import("../runtime/monitor/command"),
  },
  gate: {
    summary: "Run a release gate on a scheduler or on this machine",
    load: () => import("../runtime/gate/command"),
  },
  commands: {
    summary: "Carry out a pull request comment such as /ci run",
    load: () => import("../runtime/commands/command"),
  },
  select: {
    summary: "Choose and upload the lanes of a Buildkite build",
    load: () => import("../runtime/select/command"),
  },
  runners: {
    summary: "Dispatch queued jobs by score, or ask which runners are online",
    load: () => import("../runtime/runners/command"),
  },
  sweep: { summary: "Plan a benchmark sweep, or gather its results", load: () => import("../runtime/sweep/command") },
  retry: { summary: "Run a command again after a named failure", load: () => import("../runtime/retry/command") },
  rerun: {
    summary: "Run a workflow's lanes again after a lost runner",
    load: () => import("../runtime/rerun/command"),
  },
  cost: { summary: "Report a run's queue times and GPU-minutes", load: () => import("../runtime/cost/command") },
};

export const COMMANDS: Readonly<Record<string, Entry>> = { ...AUTHORING_COMMANDS, ...RUNTIME_COMMANDS };
