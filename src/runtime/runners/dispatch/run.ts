import { parseFlags } from "../../../common/command";
import { toMilliseconds } from "../../../common/duration";
import { InputError } from "../../../common/errors";
import { repositoriesOf } from "../../../common/repository-name";
import { createGitHubClient } from "../../clients/github";
import { isoTime, systemClock } from "../../host/clock";
import type { Host } from "../../host/host";
import { runnersToken } from "../token";
import { dispatchFor } from "./loop";

const OPTIONS = {
  repo: { type: "string", multiple: true },
  "skip-queue-label": { type: "string" },
  ageing: { type: "string", default: "0.25" },
  overdue: { type: "string", default: "12h" },
  interval: { type: "string", default: "15s" },
  for: { type: "string" },
  once: { type: "boolean" },
  "dry-run": { type: "boolean" },
} as const;

export async function runDispatch(args: string[], host: Host): Promise<number> {
  const { values: flags } = parseFlags({ args, options: OPTIONS });
  const repositories = repositoriesOf(flags.repo ?? (host.run.repository ? [host.run.repository] : []));
  if (repositories.length === 0) {
    throw new InputError("Name each repository whose jobs share the runners, as --repo OWNER/NAME.");
  }
  if (!/^\d+(?:\.\d+)?$/.test(flags.ageing)) {
    throw new InputError(`--ageing must be points an hour, such as 0.25; got "${flags.ageing}".`);
  }
  const dryRun = flags["dry-run"];
  const timing = {
    overdue: toMilliseconds(flags.overdue, "--overdue"),
    interval: Math.max(1, toMilliseconds(flags.interval, "--interval")),
    duration: flags.once || dryRun ? 0 : flags.for === undefined ? Infinity : toMilliseconds(flags.for, "--for"),
  };
  const log = (message: string): void => host.log(`${isoTime(Date.now())} ${message}`);
  const github = createGitHubClient({
    env: host.env,
    token: runnersToken(host.env, "GITHUB_TOKEN"),
    revalidate: true,
    log,
  });

  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
  log(`Dispatching the jobs of ${repositories.join(", ")}.`);
  await dispatchFor({
    ...timing,
    github,
    log,
    repositories,
    dryRun,
    clock: systemClock,
    ageing: Number(flags.ageing),
    skipQueueLabel: flags["skip-queue-label"],
    signal: stop.signal,
  });
  return 0;
}
