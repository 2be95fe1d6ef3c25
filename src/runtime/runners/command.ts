import { InputError } from "../../common/errors";
import { didYouMean } from "../../common/suggest";
import { createHost } from "../host/host";
import { runDispatch } from "./dispatch/run";
import { runProbe } from "./probe/run";

export const usage = `
Usage: lanewright runners dispatch [options]
       lanewright runners probe --spec FILE [--buildkite]

dispatch hands the labels of queued GitHub jobs to idle runners, highest score first.

  --repo OWNER/NAME         a repository whose jobs share the runners; repeat it (default $GITHUB_REPOSITORY)
  --skip-queue-label NAME   the pull request label that lets jobs go first, if a writer added it
  --ageing POINTS           what a job gains for each hour in the queue (default 0.25)
  --overdue DURATION        the wait after which a job goes ahead of every score (default 12h)
  --interval DURATION       the time between rounds (default 15s)
  --for DURATION            stop after this long (default: at SIGINT or SIGTERM)
  --once                    one round
  --dry-run                 one round that only says what it would do

probe says which of a lane's runners is online, first choice first. Synth writes its spec.

  --buildkite               ask Buildkite, when not in a Buildkite job

Both read their token from LANEWRIGHT_RUNNERS_TOKEN, or else GITHUB_TOKEN or BUILDKITE_API_TOKEN.

Example:
  LANEWRIGHT_RUNNERS_TOKEN=$(gh auth token) lanewright runners dispatch --repo acme/trainer --dry-run
`;

const ACTIONS = new Map([
  ["dispatch", runDispatch],
  ["probe", runProbe],
]);

export async function run([name = "", ...args]: string[]): Promise<number> {
  const action = ACTIONS.get(name);
  if (!action) throw new InputError(`Say what "runners" should do.${didYouMean(name, ACTIONS.keys())}`);
  return action(args, createHost());
}
