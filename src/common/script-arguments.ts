import { InputError } from "./errors";

/** A script that hands its arguments to its training command. Only a single command gets them added. */
export function scriptTakingArguments(script: string): string {
  if (/\$\{?[@*1]/.test(script)) return script;
  const bare = script.trim().replace(/\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*"|\d?>&\d|&&/g, "_");
  if (!/[\n;|&#]|<<|[)}]$/.test(bare.replace(/\$\{\w+\}|\$\([^()]*\)/g, "_"))) return `${script.trim()} "$@"`;
  throw new InputError(
    'The script has several commands, so the resume argument has no clear place. Put "$@" at the end of the training command.',
  );
}
