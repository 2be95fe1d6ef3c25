import { join } from "node:path";
import { parseFlags } from "../../common/command";
import { isDuration, toMilliseconds } from "../../common/duration";
import { InputError } from "../../common/errors";
import { choiceOf, flag, many, one } from "../../common/flags";
import { repositoriesOf } from "../../common/repository-name";
import { cacheHome, type Env } from "../host/env";
import { wholeNumber } from "../host/whole-number";
import { DAY, type Period, wholeSecond } from "./history";
import type { UsageSpec } from "./spec";

const LONGEST_PERIOD = 400 * DAY;
const FORMATS = ["text", "json", "html"] as const;

export type Source =
  | { readonly kind: "demo" }
  | { readonly kind: "github"; readonly repositories: readonly string[] }
  | { readonly kind: "buildkite"; readonly organization: string };

export interface UsageFlags {
  readonly source: Source;
  readonly period: Period;
  readonly gpus: UsageSpec["runners"];
  readonly format: (typeof FORMATS)[number];
  readonly out: string | undefined;
  readonly cacheFolder: string;
  readonly offline: boolean;
  readonly wait: number;
  readonly spec: string | undefined;
  readonly config: string | undefined;
}

export function usageFlags(args: string[], env: Env, now: number): UsageFlags {
  const { values } = parseFlags({
    args,
    options: {
      ...{ repo: many, buildkite: one, demo: flag, since: one, gpus: many, format: one, out: one },
      ...{ cache: one, offline: flag, wait: one, spec: one, config: one },
    },
  });
  const { format: given = "text", since = "14d", wait = "5m" } = values;
  const format = choiceOf("--format", given, FORMATS);
  return {
    source: sourceOf(values, env),
    period: periodOf(since, wholeSecond(now)),
    gpus: (values.gpus ?? []).map(gpusOf),
    format,
    out: values.out,
    cacheFolder: values.cache ?? join(cacheHome(env), "usage"),
    offline: values.offline ?? false,
    wait: toMilliseconds(wait, "--wait"),
    spec: values.spec,
    config: values.config,
  };
}

function sourceOf(
  { repo, buildkite, demo }: { repo?: string[]; buildkite?: string; demo?: boolean },
  env: Env,
): Source {
  const given = [repo, buildkite, demo].filter((value) => value !== undefined);
  if (given.length > 1) throw new InputError("Give only one of --repo, --buildkite and --demo.");
  if (demo) return { kind: "demo" };
  const organization = buildkite ?? (repo ? undefined : env.BUILDKITE_ORGANIZATION_SLUG);
  if (organization !== undefined) {
    if (/^[\w-]+$/.test(organization)) return { kind: "buildkite", organization };
    throw new InputError(`--buildkite takes an organization's slug, as in buildkite.com/SLUG; got "${organization}".`);
  }
  const repositories = repo ?? (env.GITHUB_REPOSITORY ? [env.GITHUB_REPOSITORY] : []);
  if (repositories.length === 0) throw new InputError("Give --repo OWNER/NAME or --buildkite ORG, or try --demo.");
  return { kind: "github", repositories: repositoriesOf(repositories) };
}

function periodOf(since: string, to: number): Period {
  const date = /^\d{4}-\d\d-\d\d$/.test(since) ? Date.parse(since) : NaN;
  const from = wholeSecond(isDuration(since) ? to - toMilliseconds(since) : date);
  if (from < to && to - from <= LONGEST_PERIOD) return { from, to };
  throw new InputError(
    `--since takes a duration such as 14d or a date as YYYY-MM-DD, up to 400 days ago; got "${since}".`,
  );
}

function gpusOf(pair: string): UsageFlags["gpus"][number] {
  // A Buildkite tag has an "=" of its own.
  const split = pair.lastIndexOf("=");
  const labels = pair
    .slice(0, split)
    .split(",")
    .map((label) => label.trim());
  if (split < 0 || labels.includes("")) throw new InputError(`--gpus takes LABEL=N, such as h100=8; got "${pair}".`);
  return { labels, gpus: wholeNumber(pair.slice(split + 1), `The N of --gpus ${pair}`) };
}
