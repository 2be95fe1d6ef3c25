#!/usr/bin/env node
import { version } from "../../package.json";
import { runToExit } from "../common/command";
import { InputError } from "../common/errors";
import { didYouMean } from "../common/suggest";
import { AUTHORING_COMMANDS, COMMANDS, RUNTIME_COMMANDS } from "./commands";

await runToExit(dispatch, process.argv.slice(2));

async function dispatch([name, ...args]: string[]): Promise<number> {
  if (name === undefined) throw new InputError(`Name a command.\n\n${overview()}`);
  if (name === "--version") return print(version);
  if (name === "help" && args[0] !== undefined) return dispatch([args[0], "--help"]);
  if (name === "help" || isHelp(name)) return print(overview());
  const entry = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!entry) throw new InputError(`Unknown command "${name}".${didYouMean(name, Object.keys(COMMANDS))}`);
  const command = await entry.load();
  // What follows "--" belongs to the user's own program.
  const ownArgs = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  return ownArgs.some(isHelp) ? print(command.usage.trim()) : command.run(args);
}

function isHelp(arg: string): boolean {
  return arg === "--help" || arg === "-h";
}

function overview(): string {
  const rows = (commands: typeof COMMANDS): string[] =>
    Object.entries(commands).map(([name, { summary }]) => `  ${name.padEnd(10)} ${summary}`);
  return [
    "Usage: lanewright COMMAND [options]",
    "",
    "To write and review pipelines:",
    ...rows(AUTHORING_COMMANDS),
    "",
    "What the pipelines call:",
    ...rows(RUNTIME_COMMANDS),
    "",
    "lanewright COMMAND --help shows its options and an example.",
  ].join("\n");
}

function print(text: string): number {
  process.stdout.write(`${text}\n`);
  return 0;
}
