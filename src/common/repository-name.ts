import { InputError } from "./errors";
import { uniqueBy } from "./objects";

/** A GitHub repository, as OWNER/NAME. */
export const REPOSITORY_NAME = /^[\w.-]+\/[\w.-]+$/;

/** The repositories that `--repo` flags name, each once. GitHub ignores the letter case of a name. */
export function repositoriesOf(flags: readonly string[]): string[] {
  const wrong = flags.find((name) => !REPOSITORY_NAME.test(name));
  if (wrong !== undefined)
    throw new InputError(`--repo takes OWNER/NAME; got "${wrong}". Repeat it for each repository.`);
  return uniqueBy(flags, (name) => name.toLowerCase());
}
