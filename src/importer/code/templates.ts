import { isDeepStrictEqual } from "node:util";
import { blockPieces } from "../../expr/block";
import { type Code, escapeHidden, HIDDEN } from "./literals";

// Prettier leaves a template's lines alone, so they carry marks until it has placed the code around them.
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
    raw = marked.split("\0");
  }
  const readBack = blockPieces(raw.map((piece) => piece.replaceAll(LINE, "  ").replaceAll(CLOSE, "")));
  return isDeepStrictEqual(readBack, pieces) ? `\`${fill(raw, holes)}\`` : undefined;
}

/** Indents each block one step further than the line on which it opens. */
export function indentBlocks(formatted: Code): Code {
  let indent = "";
  const lines = formatted.split("\n").map((line) => {
    if (line.startsWith(LINE)) return `${indent}${indent.startsWith("\t") ? "\t" : "  "}${line.slice(1)}`;
    if (line.startsWith(CLOSE)) return indent + line.slice(1);
    if (line !== "") indent = /^[ \t]*/.exec(line)![0];
    return line;
  });
  return lines.join("\n");
}

function fill(pieces: readonly string[], holes: readonly Code[]): Code {
  return pieces.map((piece, place) => (place < holes.length ? `${piece}\${${holes[place]}}` : piece)).join("");
}
