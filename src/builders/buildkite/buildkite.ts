import { call, compare, literal, ref } from "../../expr/node";
import type { Context, Expr, Given, Source, Typed } from "../../expr/typed";
import { closed, invalid, toNode, wrap, wrapContext } from "../../expr/wrap";
import type { Buildable } from "../build-context";
import { buildkiteStep, type BuildkiteStepOptions } from "./nodes";

interface Person {
  id: string;
  name: string;
  email: string;
  teams: readonly string[];
}

interface Build {
  id: string;
  number: number;
  branch: string;
  tag: string;
  commit: string;
  message: string;
  state: string;
  source: "ui" | "api" | "webhook" | "trigger_job" | "schedule";
  source_event: string;
  source_action: string;
  author: Person;
  creator: Person;
  merge_queue: { base_branch: string; base_commit: string };
  pull_request: { id: string; base_branch: string; draft: boolean; label: string; labels: readonly string[] };
}

type Label = Given<string, never>;

/** What only Buildkite has. In a pipeline for both targets, give each of these steps `only: "buildkite"`. */
export const buildkite = closed("buildkite", {
  /** Holds later steps until all earlier ones have passed. */
  wait: (options: BuildkiteStepOptions<"wait"> = {}): Buildable => buildkiteStep("wait", { wait: null, ...options }),
  /** Holds later steps until a person unblocks it. The build shows as running meanwhile, not as passed. */
  block: (label: Label, options: BuildkiteStepOptions<"block"> = {}): Buildable =>
    buildkiteStep("block", { block: label, ...options }),
  /** Collects fields from a person, and holds only the steps that need it. */
  input: (label: Label, options: BuildkiteStepOptions<"input">): Buildable =>
    buildkiteStep("input", { input: label, ...options }),
  /** Starts a build of the pipeline with this slug. */
  trigger: (slug: Label, options: BuildkiteStepOptions<"trigger"> = {}): Buildable =>
    buildkiteStep("trigger", { trigger: slug, ...options }),
  /** A command step exactly as given, with none of a lane's safeguards. */
  command: (options: BuildkiteStepOptions<"command">): Buildable => buildkiteStep("command", options),

  /** The `build` variables of Buildkite's conditions, which compare with regard to case. */
  build: wrapContext<
    Context<Build> & { readonly pull_request: { readonly repository: Expr<string> & { readonly fork: Expr<boolean> } } }
  >(ref("build")),
  /** The `pipeline` variables of Buildkite's conditions. */
  pipeline: wrapContext<
    Context<{
      id: string;
      slug: string;
      default_branch: string;
      repository: string;
      started_failing: boolean;
      started_passing: boolean;
    }>
  >(ref("pipeline")),
  /** The `organization` variables of Buildkite's conditions. */
  organization: wrapContext<Context<{ id: string; slug: string }>>(ref("organization")),
  /** The `step` variables, for a notification's condition. */
  step: wrapContext<Context<{ id: string; key: string; label: string; type: string; state: string; outcome: string }>>(
    ref("step"),
  ),
  /** A variable of the build's environment, in a condition. */
  env: (name: string): Expr<string> => wrap(call("build.env", toNode(name))),
  /** A value of the build's meta-data, such as the answer to a block or input step's field. For scripts and their conditions. */
  metaData: (key: string): Expr<string> => wrap(call("meta-data", literal(key))),
  /** Buildkite's `=~`. */
  matches: <From extends Source = never>(value: Typed<unknown, From>, pattern: RegExp): Expr<boolean, NoInfer<From>> =>
    wrap(compare(toNode(value), "=~", { kind: "regex", source: pattern.source, flags: pattern.flags }, "buildkite")),
  /** A variable that is expanded when the file is uploaded: a name, or Buildkite's own form such as "${NAME:-default}". */
  atUpload(variable: string): Expr<string> {
    if (/^[A-Za-z]\w*$/.test(variable)) return wrap({ kind: "upload-variable", source: `\${${variable}}` });
    if (/^\$([A-Za-z]\w*|\{[A-Za-z].*\})$/s.test(variable)) return wrap({ kind: "upload-variable", source: variable });
    return wrap(
      invalid(
        `buildkite.atUpload() takes a variable's name, or a form such as "\${NAME:-default}"; got ${JSON.stringify(variable)}.`,
      ),
    );
  },
});
