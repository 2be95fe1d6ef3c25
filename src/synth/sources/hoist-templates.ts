import { runInThisContext } from "node:vm";
import { lineStartsOf } from "../../common/lines";
import { memoize } from "../../common/memoize";
import { freeName } from "../../common/names";
import { type Locate, type Place, TEMPLATE_PLACE } from "../../common/origin";
import { Rewrite } from "./rewrite";
import type { Scan } from "./scan";
import type { PlaceAt } from "./source-places";

/** A bundle in which tag`a ${b}` has become tag(strings(7), (b)). */
export interface Hoisted {
  readonly code: string;
  /** The code takes this from the global object when it starts, by the key `Symbol.for(key)`. */
  readonly strings: (number: number) => Strings;
  /** For a position in `code`. */
  readonly toSource: (position: Omit<Place, "file">) => Place | undefined;
}

type Strings = string[] & { raw: readonly string[]; [TEMPLATE_PLACE]: Locate };

// new tag`a`() would mean something else as a call, so it stays a template. So does one with a tag such as a.b().
const AFTER_PLAIN_TAG = /(?<=(?:[\s([{!]|\.\.\.)(?<!\bnew )[\w$]+(?:\.[\w$]+)*)/y;
const AFTER_SH = /(?<=\bsh\d*)/y;

/**
 * Takes the tagged templates out of a bundle. V8 keeps a script's templates in a list that it searches, which takes seconds
 * for a large one. A template's number also tells its line without a stack trace, and its text need not be compiled.
 */
export function hoistTemplates(bundle: string, { edges }: Scan, key: string, placeAt: PlaceAt): Hoisted {
  const isAt = (pattern: RegExp, piece: number): boolean => ((pattern.lastIndex = edges[piece]!), pattern.test(bundle));
  const name = freeName("$$t", "", (wanted) => bundle.includes(wanted));
  const rewrite = new Rewrite(bundle);
  rewrite.replace(0, 0, `const ${name}=globalThis[Symbol.for(${JSON.stringify(key)})];`);
  // A piece goes by its place in `edges`, and a template by its first piece.
  const nextPieces = new Int32Array(edges.length);
  const beforeHoles: (number | undefined)[] = [];
  for (let piece = 0; piece < edges.length; piece += 2) {
    const isFirst = bundle[edges[piece]!] === "`";
    if (!isFirst && bundle[edges[piece]!] !== "}") continue;
    const isLast = bundle[edges[piece + 1]! - 1] === "`";
    const previous = isFirst ? undefined : beforeHoles.pop();
    const isTaken = isFirst ? isAt(AFTER_PLAIN_TAG, piece) : previous !== undefined;
    if (!isLast) beforeHoles.push(isTaken ? piece : undefined);
    if (!isTaken) continue;
    if (previous !== undefined) nextPieces[previous] = piece;
    rewrite.replace(edges[piece]!, edges[piece + 1]!, (isFirst ? `(${name}(${piece})` : ")") + (isLast ? ")" : ",("));
  }

  function stringsAt(first: number): Strings {
    const raw: string[] = [];
    let piece = first;
    for (; nextPieces[piece]; piece = nextPieces[piece]!)
      raw.push(bundle.slice(edges[piece]! + 1, edges[piece + 1]! - "${".length));
    raw.push(bundle.slice(edges[piece]! + 1, edges[piece + 1]! - "`".length));
    return stringsOf(raw, placeAt.bind(undefined, edges[first]! - 1));
  }

  const kept = new Map<number, Strings>();
  const code = rewrite.text;
  let lines: number[] | undefined;
  return {
    code,
    strings(number) {
      // A tag gets the same list each time. sh does not care, and keeping every script's would cost a tenth of the memory.
      if (isAt(AFTER_SH, number)) return stringsAt(number);
      if (!kept.has(number)) kept.set(number, stringsAt(number));
      return kept.get(number)!;
    },
    toSource: ({ line, column }) => placeAt(rewrite.toOriginal((lines ??= lineStartsOf(code))[line - 1]! + column - 1)),
  };
}

/** What JavaScript would hand a template's tag. */
function stringsOf(raw: readonly string[], locate: Locate): Strings {
  const strings = raw.slice() as Strings;
  strings.raw = raw;
  strings[TEMPLATE_PLACE] = locate;
  raw.forEach((text, place) => {
    // Scripts are read raw, so few tags ever ask.
    if (text.includes("\\")) Object.defineProperty(strings, place, { get: () => cook(text) });
  });
  return strings;
}

const cook = memoize((raw): string => runInThisContext(`(strings => strings[0])\`${raw}\``));
