/** Whether a sticky pattern matches right at `offset`. If so, its `lastIndex` is where the match ends. */
export function matchesAt(pattern: RegExp, text: string, offset: number): boolean {
  pattern.lastIndex = offset;
  return pattern.test(text);
}
