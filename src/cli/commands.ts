import type { Command } from "../common/command";

interface Entry {
  readonly summary: string;
  readonly load: () => Promise<Command>;
}

/** Each command's code loads on demand, so that none pays for another's libraries. */
export const COMMANDS: Readonly<Record<string, Entry>> = {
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
};
