import { printBuildkite } from "../expr/buildkite/print";
import { printGithub } from "../expr/github/print";
import type { Node } from "../expr/node";

/** An expression for a message, in whichever dialect can say it. */
export function quote(node: Node): string {
  for (const print of [printGithub, (tree: Node) => printBuildkite(tree).replaceAll("$$", "$")]) {
    try {
      return `\`${print(node)}\``;
    } catch {
      // The other dialect may have it.
    }
  }
  return "its condition";
}

/** "a", "a and b", "a, b and c". */
export function listed(words: readonly string[], conjunction = "and"): string {
  return words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} ${conjunction} ${words.at(-1)}`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
