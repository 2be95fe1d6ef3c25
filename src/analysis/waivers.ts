import type { Declared } from "../model/declared";

export interface Waiver {
  readonly rules: readonly string[];
  readonly reason: string;
  /** The path of the key that the comment is on. */
  readonly key: readonly string[];
}

const WAIVER = /lanewright:\s*ignore\s*\[([^\]]*)\]([^\n]*)/gi;

/** The comments on a part that read "lanewright: ignore[rule, ...] reason". */
export function waiversOn({ comment, comments }: Declared): Waiver[] {
  const waivers = waiversIn(comment, "");
  for (const path in comments) waivers.push(...waiversIn(comments[path], path));
  return waivers;
}

function waiversIn(comment: string | undefined, path: string): Waiver[] {
  if (comment === undefined || comment.search(WAIVER) < 0) return [];
  return [...comment.matchAll(WAIVER)].map(([, rules, reason]) => ({
    rules: rules!.split(",").map((rule) => rule.trim().toLowerCase()),
    reason: reason!.replace(/^[\s:,.-]+/, "").trim(),
    key: path.replace(/#$/, "").split("/").filter(Boolean),
  }));
}
