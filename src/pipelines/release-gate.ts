import * as z from "zod";
import { optionsOf } from "../builders/options/check";
import * as is from "../builders/options/values";
import { readyPipeline } from "../builders/ready";
import { formatDuration } from "../common/duration";
import { patternProblem } from "../common/globs";
import { Origin } from "../common/origin";
import {
  always,
  cancelled,
  checkout,
  type Duration,
  event,
  input,
  lane,
  manual,
  type Pipeline,
  type PipelineOptions,
  pullRequest,
  runner,
  type RunsOn,
  schedule,
  type Script,
  type Steps,
  supersede,
  type Target,
} from "../core";
import { GATE_ENV } from "../runtime/gate/spec";
import { aScript, type CompiledGate, compileGate, gateOptionsShape } from "../steps/gate/compile";
import { timeoutOf } from "../steps/gate/gate";
import type { GateOptions } from "../steps/gate/options";
import { gateStep } from "../steps/gate/step";

/** Options of `releaseGate`. */
export interface ReleaseGateOptions<Leg extends string = string, Host extends string = string> extends GateOptions<
  Leg,
  Host
> {
  /** Names the pipeline and the commit status to require. The default is "release-gate". */
  readonly name?: string;
  /** The default is both. */
  readonly targets?: readonly Target[];
  /** The branches whose pull requests it gates. The default is main. */
  readonly branches?: readonly string[];
  /** A runner that reaches the scheduler and the storage. It is held for the whole run, so give it a label of its own. */
  readonly runsOn: RunsOn;
  /** For the short lanes that only talk to GitHub. The default is ubuntu-24.04. */
  readonly hosted?: RunsOn;
  /** Which legs a pull request runs. Without it, every pull request runs all of them. */
  readonly scopes?: {
    /** pyproject.toml, package.json or a plain file. A change of version runs every leg. */
    readonly version: string;
    /** Without one, a change to the gate itself runs these legs (by default all), and any other change runs none. */
    readonly gate?: {
      /** Its scripts. Its generated files always count. */
      readonly paths?: readonly string[];
      /** Usually the short ones. */
      readonly legs?: readonly NoInfer<Leg>[];
    };
  };
  /** Makes what the legs test, before any GPU is claimed. */
  readonly build?: {
    /** Writes into `$STAGE_DIR`, which the legs get too. `$CI_VERSION` is unique to the run. */
    readonly command: Script;
    /** Paths or globs under `$STAGE_DIR` that must exist afterwards. */
    readonly produces?: readonly string[];
    /** Steps between the checkout and the command. */
    readonly before?: Steps;
    /** It must reach the storage. The default is the gate's runner. */
    readonly runsOn?: RunsOn;
    /** The default is an hour. */
    readonly timeout?: Duration;
  };
  /** When to stop the workloads of runs that died, as cron. The default is every hour. */
  readonly sweep?: string | false;
  /** `false` posts no commit status and no comment. */
  readonly report?: boolean;
}

const aRunner = is.builtBy("$choose", "a runner");
const pattern = is.name.refine((path) => patternProblem(path) === undefined, "a pattern by GitHub's rules for paths");
const schema = optionsOf<ReleaseGateOptions>(
  {
    ...gateOptionsShape,
    name: is.name,
    targets: z.array(is.target).min(1),
    branches: is.names,
    runsOn: aRunner,
    hosted: aRunner,
    scopes: optionsOf({ version: is.name, gate: optionsOf({ paths: z.array(pattern), legs: is.names }) }, "version"),
    build: optionsOf(
      {
        command: aScript,
        produces: z.array(is.name),
        before: z.array(z.unknown()),
        runsOn: aRunner,
        timeout: is.duration,
      },
      "command",
    ),
    sweep: z.union([z.literal(false), is.name]),
    report: z.boolean(),
  },
  "runsOn",
  "legs",
);

/** Runs long GPU tests on a scheduler before a release is merged. It never passes falsely, and frees its GPUs on every way out. */
export function releaseGate<Leg extends string, Host extends string = never>(
  options: ReleaseGateOptions<Leg, Host>,
): Pipeline {
  return readyPipeline<ReleaseGateOptions>("releaseGate()", options?.name ?? "release-gate", schema, options, define);
}

function define(options: ReleaseGateOptions, name: string): PipelineOptions {
  const { runsOn, build, branches = ["main"], hosted = runner.hosted("ubuntu-24.04") } = options;
  const { sweep = "17 * * * *", report = true, targets = ["github", "buildkite"] } = options;
  const gate = { ...compile(options, name), origin: new Origin() };
  const byHand = manual({
    inputs: {
      legs: input.string({ description: "The legs to run, with commas between. Empty runs all." }),
      ...(build && { reuse: input.string({ description: "The CI version of an earlier build of this commit." }) }),
    },
  });
  const chosen = { [GATE_ENV.legs]: byHand.inputs.legs };
  const notSweeping = sweep === false ? undefined : event.is("schedule").not();

  const choose = gateStep(gate, "resolve", {
    env: { ...chosen, ...(build && { [GATE_ENV.reuse]: byHand.inputs.reuse! }) },
    outputs: ["plan", "scope", "version", "build"],
  });
  const { plan, scope, version, build: builds } = choose.outputs;
  const resolve = lane("resolve", {
    runsOn: hosted,
    when: notSweeping,
    timeout: "15m",
    steps: [options.scopes ? checkout({ "fetch-depth": 0 }).named("Check out") : false, choose],
    outputs: { plan, scope, version, build: builds },
  });
  const env = { [GATE_ENV.plan]: resolve.outputs.plan };
  const stage =
    build &&
    lane("build", {
      runsOn: build.runsOn ?? runsOn,
      when: resolve.outputs.build.is("true"),
      timeout: build.timeout ?? "1h",
      steps: [checkout().named("Check out"), build.before ?? [], gateStep(gate, "stage", { env })],
    });

  const hasLegs = resolve.outputs.scope.isNot("none");
  const run = lane("run", {
    comment: describeLadder(gate),
    runsOn,
    // Not always(): GitHub does not cancel a job whose condition stays true.
    when: stage
      ? cancelled().not().and(resolve.result.is("success")).and(hasLegs).and(stage.result.isOneOf("success", "skipped"))
      : hasLegs,
    timeout: timeoutOf(gate),
    steps: [
      (options.scheduler?.kind ?? "local") === "local" && checkout().named("Check out"),
      gateStep(gate, "run", { env, outputs: ["verdict"] }),
    ],
  });
  const close = lane("close", {
    comment: "Leaves no status pending, even if a lane failed early or its runner was lost.",
    runsOn: hosted,
    needs: [resolve, run],
    when: notSweeping ? always().and(notSweeping) : always(),
    timeout: "10m",
    steps: [gateStep(gate, "close", { env: chosen })],
  });
  const sweeper = lane("sweep", {
    runsOn,
    when: event.is("schedule"),
    // While a run holds the runner, sweeps must not pile up behind it.
    concurrency: { group: `${name}-sweep` },
    timeout: "15m",
    steps: [gateStep(gate, "sweep")],
  });

  return {
    comment: report
      ? `Require the commit status "${name}" to gate merges. It is posted even when no leg needs to run.`
      : undefined,
    on: [pullRequest({ branches }), byHand, ...(sweep === false ? [] : [schedule(sweep)])],
    concurrency: supersede(),
    lanes: [resolve, stage ?? [], run, report ? close : [], sweep === false ? [] : sweeper],
    targets,
  };
}

function compile(options: ReleaseGateOptions, name: string): CompiledGate {
  const { scopes, build, report = true } = options;
  const own = [
    `.github/workflows/${name}.yml`,
    `.buildkite/${name}.yml`,
    `.buildkite/${name}/**`,
    `.lanewright/${name}/**`,
    ".lanewright/runtime/gate/**",
  ];
  const ofGate = Object.fromEntries(Object.entries(options).filter(([key]) => key in gateOptionsShape));
  return compileGate(
    "releaseGate()",
    name,
    { ...ofGate, legs: options.legs },
    {
      scopes: scopes && { ...scopes, gate: { ...scopes.gate, paths: [...own, ...(scopes.gate?.paths ?? [])] } },
      build: build && { command: build.command, produces: build.produces },
      report,
    },
  );
}

function describeLadder({ spec }: CompiledGate): string | undefined {
  const rungs = spec && Object.entries(spec.ladder).map(([rung, limit]) => `${rung} ${formatDuration(limit)}`);
  return rungs && `Deadlines of the longest leg: ${rungs.join(", ")}.`;
}
