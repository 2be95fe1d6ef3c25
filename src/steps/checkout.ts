import { actionDraft, type ActionInputs } from "../builders/steps/action";
import { lines, type Script, sh } from "../builders/steps/sh";
import { defineStep, type Step, type StepContext } from "../builders/steps/step";
import type { Scalar } from "../expr/typed";
import { pinnedAction } from "../model/actions";

const PORTABLE = [
  "ref",
  "path",
  "fetch-depth",
  "fetch-tags",
  "lfs",
  "submodules",
  "clean",
  "show-progress",
  "persist-credentials",
  "set-safe-directory",
] as const;
const GITHUB_ONLY = [
  "repository",
  "token",
  "ssh-key",
  "ssh-known-hosts",
  "ssh-strict",
  "ssh-user",
  "filter",
  "sparse-checkout",
  "sparse-checkout-cone-mode",
  "github-server-url",
  "allow-unsafe-pr-checkout",
] as const;
const OUTPUTS = ["ref", "commit"] as const;

/** The inputs of `actions/checkout`. */
export type CheckoutInputs = ActionInputs<(typeof PORTABLE)[number] | (typeof GITHUB_ONLY)[number]>;

/**
 * Checks the repository out, and leaves no token behind in it.
 * Buildkite's agent has done so already, so there the step does only what its inputs add.
 */
export function checkout(given?: CheckoutInputs): Step<(typeof OUTPUTS)[number]> {
  const inputs = given ?? {};
  return defineStep(
    (context) => {
      context.permit({ contents: "read" });
      const signature = {
        ...pinnedAction("actions/checkout"),
        inputs: [...PORTABLE, ...GITHUB_ONLY],
        outputs: OUTPUTS,
      };
      const action = actionDraft(
        signature,
        context.pipeline.imported
          ? inputs
          : { ...inputs, "persist-credentials": inputs["persist-credentials"] ?? false },
        context,
      );
      return [
        { ...action, only: "github" },
        context.targets.includes("buildkite") &&
          onBuildkite(inputs as Readonly<Record<string, Scalar>>, context)?.with({
            only: "buildkite",
            name: "Check out",
          }),
      ];
    },
    { inWorkspace: true },
  );
}

function onBuildkite(
  inputs: Readonly<Record<string, Scalar | undefined>>,
  { report }: StepContext,
): Script | undefined {
  const { ref, path, lfs, submodules } = inputs;
  for (const name of GITHUB_ONLY.filter((key) => inputs[key] !== undefined)) {
    report(
      `checkout() cannot apply "${name}" on Buildkite. Give it .with({ only: "github" }), and use git in an sh step there.`,
    );
  }
  const isOn = (flag: Scalar | undefined): boolean => flag !== undefined && String(flag) !== "false";
  const commands = [
    String(inputs["fetch-depth"]) === "0" &&
      sh`if [ "$(git rev-parse --is-shallow-repository)" = true ]; then git fetch --unshallow; fi`,
    isOn(inputs["fetch-tags"]) && sh`git fetch --force --tags`,
    ref !== undefined && sh`git fetch -- origin ${ref}`,
    path !== undefined &&
      sh`git worktree add --force --detach -- ${path} ${ref === undefined ? "HEAD" : "FETCH_HEAD"} && cd -- ${path} || exit`,
    path === undefined && ref !== undefined && sh`git checkout --force FETCH_HEAD`,
    isOn(submodules) && sh`git submodule update --init ${submodules === "recursive" ? ["--recursive"] : []}`,
    isOn(lfs) && sh`git lfs pull`,
  ];
  return commands.some(Boolean) ? lines(commands) : undefined;
}
