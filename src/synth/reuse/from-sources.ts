import { existsSync, realpathSync } from "node:fs";
import type { Config } from "../../builders/config";
import { Store } from "../cache";
import { loadConfig } from "../load";
import type { Made } from "../made";
import type { Texts } from "../sources/bundle";
import { Synthesis, synthesize, type SynthOptions, type SynthResult } from "../synthesize";
import { asJavaScript, type SourceFacts } from "./facts";
import { type Listed, Listing } from "./listing";
import { Survey } from "./survey";

/**
 * Synthesizes the config in `file`, without running a definition that is certain to make the files that are there.
 * `texts` gets every source file that is in use.
 */
export async function synthesizeSources(file: string, options: SynthOptions, texts: Texts): Promise<SynthResult> {
  const { root, check } = options;
  const runAll = async (): Promise<SynthResult> => synthesize(await loadConfig(file, root, texts), options);
  const results = new Store<readonly Made[]>(root, "definitions");
  // A check saves nothing, so with nothing stored a survey would be for nothing.
  if ((check && results.isEmpty) || !existsSync(file)) return runAll();

  const entry = realpathSync(file);
  const facts = new Store<SourceFacts>(root, "sources");
  const survey = await Survey.of(entry, root, facts);
  if (!survey) {
    // Or every later run would read the same files' syntax again, to the same end.
    if (!check) facts.save();
    return runAll();
  }
  // What runs has to be the text that the keys are of, even if a file is saved meanwhile.
  for (const [path, text] of survey.textsInUse()) texts.set(path, text);
  const config = texts.get(entry)!;
  const listing = new Listing(await asJavaScript(entry, config, "inline"));
  const keyed = listing.entries.flatMap((listed): (Listed & { key: string })[] => {
    const key = survey.keyOf(listed.specifier);
    return key ? [{ ...listed, key: `${key}:${listed.exportName}` }] : [];
  });

  let result: SynthResult | undefined;
  const spared = keyed.filter(({ key }) => results.get(key));
  if (spared.length > 0) {
    texts.set(entry, listing.without(spared));
    const rest = await loadConfig(file, root, texts).finally(() => texts.set(entry, config));
    result = synthesizeSparing(rest, new Map(spared.map(({ place, key }) => [place, results.get(key)!])), options);
  }
  result ??= await runAll();

  if (!check && result.made.length > 0) {
    for (const { place, key } of keyed) {
      const made = result.made[place];
      if (made) results.keep(key, made);
    }
    results.save();
    facts.save();
  }
  return result;
}

/** `spared` stands in for entries of `pipelines`, by their places. Undefined, with nothing done, if one has to run after all. */
function synthesizeSparing(
  config: Config,
  spared: ReadonlyMap<number, readonly Made[]>,
  options: SynthOptions,
): SynthResult | undefined {
  const pipelines = config.pipelines.map((entry, place) => (spared.has(place) ? [] : entry));
  const synthesis = new Synthesis({ ...config, pipelines }, options);
  if (![...spared.values()].flat().every((made) => synthesis.stillHolds(made))) return undefined;
  for (const [place, entry] of synthesis.entries.entries()) {
    const made = spared.get(place);
    // Only its definition has a line for the error.
    if (made?.some((one) => synthesis.clashesWith(one))) return undefined;
    if (made) synthesis.addSpared(made);
    else synthesis.add(entry);
  }
  return synthesis.finish();
}
