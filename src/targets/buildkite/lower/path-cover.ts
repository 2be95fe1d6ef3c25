/** Whether every file that passes `inner` is sure to pass `outer`. Where the patterns' fixed ends do not show that, it is false. */
export function liesWithin(inner: readonly string[], outer: readonly string[]): boolean {
  return inner.every((pattern, place) => {
    if (pattern.startsWith("!")) return true;
    const cover = outer.findLastIndex((wide) => covers(wide, pattern));
    const exclusions = outer.slice(cover + 1).filter((other) => other.startsWith("!"));
    return (
      cover >= 0 &&
      exclusions.every((excluded) => inner.includes(excluded, place) || areApart(excluded.slice(1), pattern))
    );
  });
}

function covers(wide: string, pattern: string): boolean {
  const start = fixedStart(wide);
  return wide === pattern || (!wide.startsWith("!") && wide === `${start}**` && fixedStart(pattern).startsWith(start));
}

function areApart(one: string, other: string): boolean {
  const [starts, ends] = [fixedStart(one), fixedEnd(one)];
  const [otherStarts, otherEnds] = [fixedStart(other), fixedEnd(other)];
  return (
    !(starts.startsWith(otherStarts) || otherStarts.startsWith(starts)) ||
    !(ends.endsWith(otherEnds) || otherEnds.endsWith(ends))
  );
}

/** "?" and "+" make the character before them uncertain. */
function fixedStart(pattern: string): string {
  return pattern.replace(/(.[?+]|[*[\\]).*/s, "");
}

/** A slash after stars may stand for nothing. */
function fixedEnd(pattern: string): string {
  return pattern.replace(/.*[*?+\]\\]\/?/s, "");
}
