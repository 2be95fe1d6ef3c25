import { InputError } from "../../common/errors";
import { didYouMean } from "../../common/suggest";

export function choiceOf<const Choice extends string>(flag: string, given: string, choices: readonly Choice[]): Choice {
  const found = choices.find((choice) => choice === given);
  if (found === undefined) throw new InputError(`${flag} cannot be "${given}".${didYouMean(given, choices)}`);
  return found;
}

/** A repeatable flag of the form NAME=VALUE. */
export function pairsOf(
  flag: string,
  given: readonly string[] | undefined,
  form = "NAME=VALUE",
): Record<string, string> | undefined {
  const pairs = given?.map((pair) => {
    if (pair.indexOf("=") < 1) throw new InputError(`${flag} takes ${form}; got "${pair}".`);
    return pair.split(/=(.*)/s);
  });
  return pairs && Object.fromEntries(pairs);
}
