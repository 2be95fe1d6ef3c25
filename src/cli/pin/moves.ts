import { unique } from "../../common/objects";
import type { Entry, Lock } from "../../pins/lock";

/** A line for each pin that was added, moved or removed. */
export function describeMoves({ actions: before }: Lock, { actions: after }: Lock): string {
  const lines = unique([...Object.keys(after), ...Object.keys(before)]).flatMap((key) => {
    const [old, now] = [before[key], after[key]];
    if (!now) return [`removed ${key}`];
    if (!old) return [`pinned ${key}: ${describe(now)}${now.export ? `, as ${now.export}()` : ""}`];
    return old.commit === now.commit ? [] : [`moved ${key}: ${describe(old)} -> ${describe(now)}`];
  });
  return lines.map((line) => `${line}\n`).join("");
}

function describe({ commit, tag }: Entry): string {
  if (commit === undefined) return "local";
  return tag === undefined ? commit.slice(0, 7) : `${tag} (${commit.slice(0, 7)})`;
}
