import type { Command } from "../common/command";

interface Entry {
  readonly summary: string;
  readonly load: () => Promise<Command>;
}

/** Each command's code loads on demand, so that none pays for another's libraries. */
export const COMMANDS: Readonly<Record<string, Entry>> = {};
