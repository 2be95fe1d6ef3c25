import { existsSync, realpathSync } from "node:fs";
import type { Config } from "../../builders/config";
import { Store } from "../cache";
import { loadConfig } from "../load";
import type { Texts } from "../sources/bundle";
import { type Made, synthesize, type SynthOptions, type SynthResult } from "../synthesize";
import { type Listed, Listing } from "./listing";
import { asJavaScript, type SourceFacts, Survey } from "./survey";

interface Keyed extends Listed {
  readonly key: string;
}

/**
 * Synthesizes the config in `file`, without running a definition that is certain to make the files that are there.
 * `texts` gets every source file, also after an error.
 */
export async function synthesizeSources(file: string, options: SynthOptions, texts: Texts): Promise<SynthResult> {
  const { root, check } = options;
  const facts = new Store<SourceFacts>(root, "sources");
  const results = new Store<readonly Made[]>(root, "definitions");
  // A check saves nothing, so with nothing stored a survey would be for nothing.
  const entry = (check && results.isEmpty) || !existsSync(file) ? undefined : realpathSync(file);
  const survey = entry && (await Survey.of(entry, root, texts, facts));
  const listing = survey && new Listing(await asJavaScript(entry, texts.get(entry)!, "inline"));
  const keyed = (listing ? listing.entries : []).flatMap((listed): Keyed[] => {
    const key = survey && survey.keyOf(listed.specifier);
    return key ? [{ ...listed, key: `${key}:${listed.exportName}` }] : [];
  });

  const withSpared = async (spared: readonly Keyed[]): Promise<SynthResult | undefined> => {
    if (!entry || !listing || spared.length === 0) return undefined;
    const config = await loadConfig(file, root, new Map(texts).set(entry, listing.without(spared)));
    const made = new Map(spared.map(({ place, key }) => [place, results.get(key)!]));
    const pipelines: Config["pipelines"] = config.pipelines.map((listed, place) => (made.has(place) ? [] : listed));
    return synthesize({ ...config, pipelines }, { ...options, spared: made });
  };
  const quick = await withSpared(keyed.filter(({ key }) => results.get(key)));
  const result = quick && !quick.needsSpared ? quick : synthesize(await loadConfig(file, root, texts), options);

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
