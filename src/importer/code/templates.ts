import { isDeepStrictEqual } from "node:util";
import { blockPieces } from "../../expr/block";
import { type Code, escapeHidden, HIDDEN } from "./literals";

// Prettier leaves a template's lines alone, so they carry marks until it has placed the code around them.
const OPEN = "\ufdd2";
const LINE = "\ufdd0";
const CLOSE = "\ufdd1";

/** A template that JavaScript's own escapes make exact. */
export function cookedTemplate(pieces: readonly string[], holes: readonly Code[]): Code {
  const escaped = pieces.map((piece) => escapeHidden(piece.replace(/[\\`]|\$(?=\{)/g, "\\$&")));
  return `\`${fill(escaped, holes)}\``;
}

/** A template for `sh` and `multiline`, or undefined if they would not read it back as the same text. */
export function rawTemplate(pieces: readonly string[], holes: readonly Code[]): Code | undefined {
  // An odd backslash would escape the backtick or the hole after it.
  if (pieces.some((piece) => piece.search(HIDDEN) >= 0 || /(?<!\\)(\\\\)*\\(`|\$\{|$)/.test(piece))) return undefined;
  let raw = pieces.map((piece) => piece.replace(/`|\$\{/g, "\\$&"));
  if (pieces.some((piece) => piece.includes("\n"))) {
    const marked = `\n${raw.join("\0")}`.replace(/\n(?=[^\n])/g, `\n${LINE}`).replace(/\n$/, `\n${CLOSE}`);
    raw = (OPEN + marked).split("\0");
  }
  const readBack = blockPieces(
    raw.map((piece) => piece.replaceAll(LINE, "  ").replaceAll(CLOSE, "").replace(OPEN, "")),
  );
  return isDeepStrictEqual(readBack, pieces) ? `\`${fill(raw, holes)}\`` : undefined;
}

/** Indents each block one step further than the line on which it opens. `isSettled` tells that prettier would change nothing now. */
export function indentBlocks(formatted: Code, width: number): { code: Code; isSettled: boolean } {
  let indent = "";
  let isSettled = true;
  const lines = formatted.split("\n").map((marked) => {
    const step = indent.startsWith("\t") ? "\t" : "  ";
    const line = marked
      .replace(LINE, indent + step)
      .replace(CLOSE, indent)
      .replace(OPEN, "");
    if (marked.endsWith(OPEN)) indent = /^[ \t]*/.exec(line)![0];
    // The code after a block has moved past the margin, or a hole goes on over lines that have not moved with it.
    const hasCode = marked.startsWith(CLOSE) || (marked.startsWith(LINE) && /(?<!\\)`/.test(line));
    if ((hasCode && line.length > width) || (marked.startsWith(LINE) && /(?<!\\)\$\{[^}]*$/.test(line)))
      isSettled = false;
    return line;
  });
  return { code: lines.join("\n"), isSettled };
}

function fill(pieces: readonly string[], holes: readonly Code[]): Code {
  return pieces.map((piece, place) => (place < holes.length ? `${piece}\${${holes[place]}}` : piece)).join("");
}
