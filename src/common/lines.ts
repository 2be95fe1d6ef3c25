import { countUpTo } from "./sorted";

/** Lines and columns, counted from 1, for offsets into a text. It looks at the text only when first asked. */
export function positionsIn(
  text: string,
  startsOf = lineStartsOf,
): (offset: number) => { line: number; column: number } {
  let starts: number[] | undefined;
  return (offset) => {
    const line = Math.max(1, countUpTo((starts ??= startsOf(text)), offset));
    return { line, column: offset - starts[line - 1]! + 1 };
  };
}

/** V8 and source maps also end a line at U+2028 and U+2029, which a tagged template holds unescaped. */
export function scriptLineStartsOf(code: string): number[] {
  return lineStartsOf(code.replace(/[\u2028\u2029]/g, "\n"));
}

function lineStartsOf(text: string): number[] {
  const starts = [0];
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1)) starts.push(end + 1);
  return starts;
}
