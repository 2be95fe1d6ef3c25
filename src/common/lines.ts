import { countUpTo } from "./sorted";

/** Lines and columns, counted from 1, for offsets into a text. It looks at the text only when first asked. */
export function positionsIn(text: string): (offset: number) => { line: number; column: number } {
  let starts: number[] | undefined;
  return (offset) => {
    const line = Math.max(1, countUpTo((starts ??= lineStartsOf(text)), offset));
    return { line, column: offset - starts[line - 1]! + 1 };
  };
}

export function lineStartsOf(text: string): number[] {
  const starts = [0];
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", end + 1)) starts.push(end + 1);
  return starts;
}
