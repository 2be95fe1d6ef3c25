import { distance } from "fastest-levenshtein";

/** The candidate that `name` is most likely a misspelling of, if any is close. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(name.length / 3)) + 1;
  for (const candidate of candidates) {
    const apart = distance(name.toLowerCase(), candidate.toLowerCase());
    if (apart < bestDistance && apart < candidate.length) [best, bestDistance] = [candidate, apart];
  }
  return best;
}

/** The sentence that ends an "unknown name" message: the nearest name, or else the choices. Starts with a space. */
export function didYouMean(name: string, candidates: Iterable<string>): string {
  const choices = [...candidates];
  const match = nearest(name, choices);
  if (match !== undefined) return ` Did you mean "${match}"?`;
  if (choices.length === 0) return "";
  return ` Choose from: ${choices.slice(0, 20).join(", ")}${choices.length > 20 ? ", ..." : "."}`;
}
