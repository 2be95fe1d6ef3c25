import * as z from "zod";
import { github, secrets } from "../builders/contexts";
import { optionsOf, type ValuesOf } from "../builders/options/check";
import * as is from "../builders/options/values";
import type { Step } from "../builders/steps/step";
import { REPOSITORY_NAME } from "../common/repository-name";
import { knownGpus } from "../model/known-gpus";
import { usageCommand } from "../runtime/usage/spec";
import { runtimeStep } from "./runtime";

const WAIVER = { "env/GITHUB_TOKEN#": "zizmor: ignore[secrets-outside-env] it only reads history" };

export const usageShape = {
  /** The runners that jobs run on, for their GPUs. The time of any other pool is reported in runner-hours. */
  runners: is.list(is.runner),
  /** How far back it reads. The default is 7d. */
  since: is.duration,
  /** On GitHub, the repositories that share the runners, each as OWNER/NAME. The default is this one. */
  repositories: is.nonEmptyList(z.string().regex(REPOSITORY_NAME, "OWNER/NAME")),
  /** A secret. The default is GitHub's own token, and on Buildkite READ_BUILDS_TOKEN, which needs `read_builds`. */
  token: is.expression('a secret, such as secrets("USAGE_TOKEN")'),
  /** How long it may wait for a rate limit before it reports a shorter period. The default is 1h5m, for one reset. */
  wait: is.duration,
};
const schema = optionsOf({ ...usageShape, folder: is.name }, "folder");

/** Options of `reportUsage`. */
export interface ReportUsageOptions extends ValuesOf<typeof usageShape> {
  /** Where usage.html and usage.json are written. */
  readonly folder: string;
}

/**
 * Runs `lanewright usage` on the service that it runs on, and adds the report to the run's summary.
 * @example
 * reportUsage({ folder: "report", since: "14d", runners: [runner.gpu("h100", { vendor: "nvidia", gpus: 8 })] });
 */
export function reportUsage(options: ReportUsageOptions): Step {
  return runtimeStep(usageCommand, (context) => {
    if (!context.check(schema, options, "reportUsage()")) return undefined;
    const { runners = [], since = "7d", repositories = [], token, wait = "1h5m", folder } = options;
    const routes = runners.flatMap((runner) => runner.$choose(context.pipeline, context.lane.id).routes);
    const content = { version: 1 as const, runners: knownGpus(routes.map(({ runner }) => runner)) };
    const call = { name: "Report the usage", spec: { name: "usage", content } };
    const args = [`--since=${since}`, `--wait=${wait}`, `--out=${folder}`];
    if (!token)
      context.permit({
        actions: "read",
        checks: "read",
        contents: "read",
        deployments: "read",
        "pull-requests": "read",
      });
    return [
      {
        ...call,
        only: "github",
        args: [...args, ...repositories.map((name) => `--repo=${name}`)],
        env: { GITHUB_TOKEN: token ?? github.token },
        comments: token && WAIVER,
      },
      { ...call, only: "buildkite", args, env: { BUILDKITE_API_TOKEN: token ?? secrets("READ_BUILDS_TOKEN") } },
    ];
  });
}
