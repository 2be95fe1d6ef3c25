import { TEMPLATE_MARK } from "../../common/origin";
import type { Texts } from "./bundle";

// How esbuild spells a tagged template: tag(_a || (_a = __template(["text"]))).
const CALL = "= __template(";

/**
 * Numbers a bundle's templates, so that `sh` knows its line without a stack trace: those took a sixth of a large synth.
 * Nothing moves, so the source map holds. `offsets` are into `code`, by those numbers.
 */
export function markTemplates(code: string, file: string, texts: Texts): { code: string; offsets: number[] } {
  const offsets: number[] = [];
  // Then a match could be the user's own text.
  if ([...texts.values()].some((text) => text.includes("__t"))) return { code, offsets };
  const marked = code.replaceAll(CALL, (_, offset: number) => `= __t(${offsets.push(offset) - 1},`.padEnd(CALL.length));
  const mark = `Symbol.for(${JSON.stringify(TEMPLATE_MARK.description)})`;
  // The first line is the banner's, which maps to nothing.
  const helper = `const __tMark=${mark},__t=(number,text,raw)=>(text[__tMark]={file:${JSON.stringify(file)},number},text.raw=raw??text,text);`;
  return { code: helper + marked, offsets };
}

/** The last character of the tag whose template is at `offset`. */
export function tagBefore(code: string, offset: number): number {
  return code.lastIndexOf("(", code.lastIndexOf("(", offset) - 1) - 1;
}
