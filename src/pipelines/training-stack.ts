import { posix } from "node:path";
import * as z from "zod";
import {
  allGreen,
  checkout,
  docker,
  type Duration,
  event,
  freeDiskSpace,
  gpuDiagnostics,
  lane,
  logsOnFailure,
  manual,
  mergeQueue,
  type Pipeline,
  type PipelineOptions,
  pr,
  pullRequest,
  push,
  runner,
  type Runner,
  type Script,
  sh,
  type Step,
  supersede,
  type Target,
  vars,
} from "../core";
import { readyPipeline } from "../builders/ready";
import { type CostOptions, costSchema } from "../builders/cost";
import { type LaneRetryOptions, laneRetrySchema } from "../builders/retry";
import type { GpuFacts, SelfHostedOptions } from "../builders/runner";
import { optionsOf } from "../builders/options/check";
import * as is from "../builders/options/values";

/** One of the training stack's two lanes. */
export interface TrainingLaneOptions {
  /** Its Dockerfile, from `directory`. */
  readonly dockerfile?: string;
  /** Scripts to run in its image, in order, by the name to show. Each starts in `directory`. */
  readonly checks: Readonly<Record<string, Script>>;
  /** Variables for those scripts. */
  readonly env?: Readonly<Record<string, string>>;
  /** The default is 30 minutes on CPUs and an hour on GPUs. */
  readonly timeout?: Duration;
  /** Failures of its scripts that get another attempt. On your own machines `lostRunner` is on, unless this turns it off. */
  readonly retry?: LaneRetryOptions | false;
}

/** Options of `trainingStack`. */
export interface TrainingStackOptions {
  /** The default is "training-stack". */
  readonly name?: string;
  /** The default is both. */
  readonly targets?: readonly Target[];
  /** The folder of the training code, and the context of both images. */
  readonly directory: string;
  /** Further paths whose change starts a run. */
  readonly paths?: readonly string[];
  /** The branches whose pushes start a run. The default is main. */
  readonly branches?: readonly string[];
  /** Such as "12.6". It picks the runner `gpu-cuda-12.6`, and reaches the GPU image as the build argument CUDA_VERSION. */
  readonly cuda: string;
  /** Your CPU machines. Without them the CPU lane is always hosted. */
  readonly fleet?: Runner;
  /** Takes over for forks, and while the variable `fleetSwitch` is "false". The default is ubuntu-24.04. */
  readonly hosted?: Runner;
  /** The default is FLEET_ONLINE. */
  readonly fleetSwitch?: string;
  /** Runs on the host before the checks. The default runs ruff on `directory`; `false` runs nothing. */
  readonly lint?: Step | false;
  /** Log files to keep after a failure. The default is every .log file in `directory`. */
  readonly logs?: readonly string[];
  /** Puts each lane's queue time and GPU-minutes in the run's summary. It is on by default. */
  readonly cost?: boolean | CostOptions;
  /** The lane that catches what needs no GPU. Its Dockerfile is Dockerfile.cpu unless told otherwise. */
  readonly cpu: TrainingLaneOptions;
  /** The lane that follows it, for a manual run or a pull request with the label. */
  readonly gpu: TrainingLaneOptions & {
    /** The default is "gpu-ci". On a fork's pull request it approves one commit. */
    readonly label?: string;
    /** The default is one NVIDIA GPU. */
    readonly runner?: SelfHostedOptions & Partial<Omit<GpuFacts, "vendor">>;
  };
}

const aRunner = is.builtBy("orElse", "a runner");
const laneShape = {
  dockerfile: is.name,
  checks: z.record(is.name, is.builtBy("$script", "a script, such as sh`pytest`")),
  env: z.record(is.variable, z.string()),
  timeout: is.duration,
  retry: laneRetrySchema,
};
const schema = optionsOf<TrainingStackOptions>(
  {
    name: is.name,
    targets: z.array(is.target),
    directory: is.name,
    paths: is.names,
    branches: is.names,
    cuda: z.string().regex(/^\d+\.\d+(\.\d+)?$/, 'a version such as "12.6"'),
    fleet: aRunner,
    hosted: aRunner,
    fleetSwitch: is.variable,
    lint: z.union([z.literal(false), is.builtBy("$step", "a step")]),
    logs: is.names,
    cost: costSchema,
    cpu: optionsOf(laneShape, "checks"),
    gpu: optionsOf({ ...laneShape, label: is.name, runner: is.dataMap }, "checks"),
  },
  "directory",
  "cuda",
  "cpu",
  "gpu",
);

/** Builds a training project's images and tests it: on CPUs for every change, and then on a GPU when asked. */
export function trainingStack(options: TrainingStackOptions): Pipeline {
  return readyPipeline("trainingStack()", options?.name ?? "training-stack", schema, options, define);
}

function define(options: TrainingStackOptions, name: string): PipelineOptions {
  const { cuda, fleet, cpu, gpu, hosted = runner.hosted("ubuntu-24.04"), targets = ["github", "buildkite"] } = options;
  const directory = posix.normalize(options.directory).replace(/\/$/, "");
  const inside = (path: string): string => (directory === "." ? path : `${directory}/${path}`);
  const label = gpu.label ?? "gpu-ci";
  const logs = logsOnFailure(options.logs ?? [inside("**/*.log")]);
  const checks = (image: Step<"image">, { checks: scripts, env }: TrainingLaneOptions): Step[] =>
    Object.entries(scripts).map(([title, script]) =>
      docker.run(image.outputs.image, script).with({ name: title, workingDirectory: directory, env }),
    );

  const cpuImage = docker
    .build({ context: directory, file: inside(cpu.dockerfile ?? "Dockerfile.cpu"), cache: "github" })
    .named("Build the CPU image");
  const smoke = lane("cpu-smoke", {
    comment: "Catches lint, import and logic errors before they reach a GPU.",
    runsOn: fleet?.orElse(hosted, { when: vars(options.fleetSwitch ?? "FLEET_ONLINE").is("false") }) ?? hosted,
    timeout: cpu.timeout ?? "30m",
    retry: fleet ? onOwnMachines(cpu) : cpu.retry,
    steps: [
      checkout().named("Check out"),
      options.lint ?? sh`pipx run ruff check ${directory}`.named("Lint"),
      freeDiskSpace(),
      cpuImage,
      checks(cpuImage, cpu),
      logs,
    ],
  });

  const gpuImage = docker
    .build({ context: directory, file: inside(gpu.dockerfile ?? "Dockerfile"), buildArgs: { CUDA_VERSION: cuda } })
    .named("Build the GPU image");
  const gpuBuild = lane("gpu-build", {
    comment: `Compiles the kernels and tests them. It runs only when asked: by the ${label} label, or by hand.`,
    runsOn: runner.gpu(`gpu-cuda-${cuda}`, { vendor: "nvidia", gpus: 1, ...gpu.runner }),
    needs: [smoke],
    when: pr.hasLabel(label).or(event.is("workflow_dispatch")),
    forks: { label },
    timeout: gpu.timeout ?? "1h",
    retry: onOwnMachines(gpu),
    steps: [checkout().named("Check out"), gpuDiagnostics(), gpuImage, checks(gpuImage, gpu), logs],
  });

  const own = targets.flatMap((target) =>
    target === "github" ? [`.github/workflows/${name}.yml`] : [`.buildkite/${name}.yml`, `.buildkite/${name}/**`],
  );
  const paths = [inside("**"), ...own, `.lanewright/${name}/**`, ...(options.paths ?? [])];
  return {
    on: [push({ branches: options.branches ?? ["main"], paths }), pullRequest({ paths }), mergeQueue(), manual()],
    concurrency: supersede(),
    cost: options.cost ?? true,
    lanes: [smoke, gpuBuild, allGreen(`${name.replace(/^(?=\d)|\./g, "_")}-green`)],
    targets,
  };
}

function onOwnMachines({ retry }: TrainingLaneOptions): LaneRetryOptions | false {
  return retry !== false && { lostRunner: true, ...retry };
}
