import { matchesAt } from "../../common/matches-at";
import { countUpTo } from "../../common/sorted";
import { parseJavaScript } from "./syntax";

/** The part of a bundle that one source file became. */
export interface Module {
  /** From the project's root, as esbuild's comment above it says. */
  readonly path: string;
  readonly start: number;
}

export interface Scan {
  readonly modules: readonly Module[];
  /**
   * Where each text starts and ends, in turns. A text is a string, a comment, a pattern or a piece of a template,
   * with its delimiters: a piece runs from ` or } to ${ or `.
   */
  readonly edges: readonly number[];
}

const CODE = /[^"'`/]*/y;
const CODE_IN_HOLE = /[^"'`/{}]*/y;
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'/sy;
const COMMENT = /\/\/.*|\/\*[^]*?\*\//y;
const PATTERN = /\/(?:[^\\/[\n]|\\.|\[(?:[^\\\]\n]|\\.)*\])+\//y;
const PIECE = /.[^`$\\]*(?:(?:\\.|\$(?!\{))[^`$\\]*)*(?:`|\$\{)/sy;
// esbuild spaces every division so, but a pattern too may start with a space.
const SPACED_SLASH = /(?<=[^,=:?&|]\s)\/=?\s/y;
const SLASH_AFTER_VALUE =
  /(?<=[\w$\]"'`] )(?<!\b(?:return|throw|case|else|do|of|in|instanceof|typeof|void|delete|await|yield|extends|default|new) )/y;

/** Tells the text of esbuild's output from its code, many times as fast as parsing it. */
export function scanBundle(code: string): Scan {
  const modules: Module[] = [];
  const edges: number[] = [];
  // A "{" for each brace that is open inside a template's hole, and a "$" for the hole itself.
  const open: string[] = [];
  let at = 0;
  let patterns: ReadonlySet<number> | undefined;
  const sees = (pattern: RegExp): boolean => matchesAt(pattern, code, at);

  function skip(pattern: RegExp): number {
    if (!sees(pattern)) throw new Error(`Cannot read the bundle at: ${code.slice(at, at + 80)}`);
    return (at = pattern.lastIndex);
  }

  function skipText(pattern: RegExp): void {
    edges.push(at, skip(pattern));
  }

  function readSlash(): void {
    const start = at;
    if (code[at + 1] === "/" || code[at + 1] === "*") skipText(COMMENT);
    else if (isDivision()) at++;
    else skipText(PATTERN);
    // A user's comment can start a line too, inside an expression, but esbuild puts no blank line above that.
    if (code.startsWith("\n\n// ", start - 2)) modules.push({ path: code.slice(start + "// ".length, at), start });
  }

  function isDivision(): boolean {
    if (!sees(SPACED_SLASH)) return false;
    return sees(SLASH_AFTER_VALUE) || !sees(PATTERN) || !(patterns ??= patternStartsIn(code)).has(at);
  }

  while (skip(open.length > 0 ? CODE_IN_HOLE : CODE) < code.length) {
    const character = code[at];
    if (character === '"' || character === "'") skipText(STRING);
    else if (character === "/") readSlash();
    else if (character === "{") open.push(code[at++]!);
    else if (character === "}" && open.pop() === "{") at++;
    else {
      skipText(PIECE);
      if (code[at - 1] === "{") open.push("$");
    }
  }
  return { modules, edges };
}

export function isCode({ edges }: Scan, offset: number): boolean {
  return countUpTo(edges, offset) % 2 === 0;
}

/** Finds the module that holds an offset. esbuild's own helpers stand above the first, and so in none. */
export function moduleFinder(modules: readonly Module[]): (offset: number) => Module | undefined {
  const starts = modules.map(({ start }) => start);
  return (offset) => modules[countUpTo(starts, offset) - 1];
}

/** For the rare slash that only a parser can place. */
function patternStartsIn(code: string): Set<number> {
  const starts = new Set<number>();
  parseJavaScript(code, (type, start) => type === "RegularExpression" && starts.add(start));
  return starts;
}
