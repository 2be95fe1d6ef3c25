import { parseFlags } from "../common/command";
import { counted } from "../common/counted";
import { printMessage } from "../common/stderr";
import { describeTemplateInput } from "../importer/buildkite/template-input";
import { describeOptOuts } from "../importer/opt-outs";
import { nextSteps } from "../importer/safeguard/next-steps";
import { type Outcome, turnSafeguardsOn } from "../importer/safeguard/turn-on";
import { findRoot } from "../synth/places";
import { formatProblems } from "../synth/report";

export const usage = `
Usage: lanewright safeguard [PIPELINE...]

Turns the safeguards on for imported pipelines: timeouts, a read-only token, pipefail, the fork guard and the GPU check.
It edits the TypeScript, writes the YAML, prints what that changes, and lists what is left for you with its lines.
The default is every imported pipeline. One that cannot take the safeguards yet stays as it is, and the exit status is 1.

First say what each runner.labelled() and runner.queue() is. The command lists them.

Example: lanewright safeguard > safeguards.md
`;

export async function run(args: string[]): Promise<number> {
  const { positionals: names } = parseFlags({ args, options: {}, allowPositionals: true });
  const root = findRoot(process.cwd());
  process.chdir(root);
  const outcome = await turnSafeguardsOn(root, names);
  const { chosen, turnedOn, sources, written } = outcome;
  if (!written) {
    printMessage(["No pipeline is left as it was imported.", ...leftAlone(outcome, root)].join("\n\n"));
    return 0;
  }
  const { changes, problems } = written.synth;
  printMessage(`edited ${counted(written.edits, "file")}, and wrote ${counted(changes.length, "generated file")}`);
  if (problems.length > 0)
    printMessage('"npx projen" shows any warnings, such as actions to pin, and "npx lanewright check" any findings.');
  process.stdout.write(written.diff);
  const total = `The safeguards are on for ${turnedOn.length} of ${counted(chosen.length, "pipeline")}.`;
  const models = turnedOn.map(({ model }) => model);
  const paragraphs = [...nextSteps(models, written.diff), ...leftAlone(outcome, root), total];
  printMessage([describeOptOuts(sources).join("\n"), ...paragraphs].join("\n\n"));
  return turnedOn.length < chosen.length ? 1 : 0;
}

/** Why each pipeline that is still imported stays so. */
function leftAlone({ templateInputs, obstacles, missed }: Outcome, root: string): string[] {
  return [
    ...templateInputs.map(
      ({ model }) =>
        `${model.files.buildkite} stays as imported, which holds nothing else back. ${describeTemplateInput(model)} If Buildkite does upload this file, remove those keys, and run this again.`,
    ),
    ...(obstacles.length > 0
      ? [`These keep their pipelines as imported. Mend them, and run this again.\n\n${formatProblems(obstacles, root)}`]
      : []),
    ...missed.map(
      ({ name }) =>
        `Pipeline "${name}" gets imported: true in a way that this command cannot edit. Remove it yourself.`,
    ),
  ];
}
