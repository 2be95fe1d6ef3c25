import { version } from "../../package.json";
import { isHelp, runOrHelp, runToExit } from "../common/command";
import { InputError } from "../common/errors";
import { mapValues } from "../common/objects";
import { didYouMean } from "../common/suggest";
import { AUTHORING_COMMANDS } from "./commands";
import { RUNTIME_COMMANDS } from "./runtime-commands";

/** The command line, but for the runtime's commands. */
export function runAuthoring(name: string, args: string[]): Promise<void> {
  return runToExit(() => dispatch(name, args));
}

async function dispatch(name: string, args: string[]): Promise<number> {
  if (name === "") throw new InputError(`Name a command.\n\n${overview()}`);
  if (name === "--version") return print(version);
  if (name === "help" || isHelp(name)) return print(overview());
  if (!Object.hasOwn(AUTHORING_COMMANDS, name)) {
    const names = Object.keys({ ...AUTHORING_COMMANDS, ...RUNTIME_COMMANDS });
    throw new InputError(`Unknown command "${name}".${didYouMean(name, names)}`);
  }
  return runOrHelp(await AUTHORING_COMMANDS[name]!.load(), args);
}

function overview(): string {
  return [
    "Usage: lanewright COMMAND [options]",
    "",
    "To write and review pipelines:",
    ...rows(mapValues(AUTHORING_COMMANDS, ({ summary }) => summary)),
    "",
    "What the pipelines call:",
    ...rows(RUNTIME_COMMANDS),
    "",
    "lanewright COMMAND --help shows its options and an example.",
  ].join("\n");
}

function rows(summaries: Readonly<Record<string, string>>): string[] {
  return Object.entries(summaries).map(([command, summary]) => `  ${command.padEnd(10)} ${summary}`);
}

function print(text: string): number {
  process.stdout.write(`${text}\n`);
  return 0;
}
