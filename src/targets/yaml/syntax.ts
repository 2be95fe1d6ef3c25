import { Composer, type CST, type Document, Lexer, LineCounter, Parser } from "yaml";
import type { Comment } from "./comments";
import { TOO_DEEP, TOO_LARGE, TOO_MANY, YAML_LIMITS } from "./limits";

/** Ends the reading of a file, at an offset into its text. */
export class Unreadable extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

// Indentation, punctuation and line breaks are tokens too, so a value takes several.
const MOST_TOKENS = YAML_LIMITS.values * 6;

/** The one document in a text, and its comments. `lines` is filled even if the text is refused. */
export function parseSyntax(text: string, lines: LineCounter): { document: Document.Parsed; comments: Comment[] } {
  lines.addNewLine(0);
  if (Buffer.byteLength(text) > YAML_LIMITS.bytes) throw new Unreadable(TOO_LARGE, 0);
  if (text.includes("\0")) throw new Unreadable("The file is not UTF-8 text. Save it as UTF-8.", 0);
  const parser = new Parser(lines.addNewLine);
  const tokens: CST.Token[] = [];
  const comments: Comment[] = [];
  let count = 0;
  let isScalar = false;
  for (const source of new Lexer().lex(text)) {
    const { offset } = parser;
    if (!isScalar && source.startsWith("#")) comments.push({ source, offset, line: lines.lineStarts.length });
    // The lexer sends this mark ahead of a scalar's text, which may itself start with "#".
    isScalar = source === "\x1f";
    tokens.push(...parser.next(source));
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > YAML_LIMITS.depth + 2) throw new Unreadable(TOO_DEEP, offset);
    if (++count > MOST_TOKENS) throw new Unreadable(TOO_MANY, offset);
  }
  tokens.push(...parser.end());

  // The library's search for repeated keys is quadratic, so the caller does its own.
  const [document, ...others] = new Composer({ uniqueKeys: false, schema: "core" }).compose(tokens, true, text.length);
  const [error] = document!.errors;
  if (error) throw new Unreadable(`This is not valid YAML: ${error.message}.`, error.pos[0]);
  const second = others.find(({ contents }) => contents && contents.range[1] > contents.range[0]);
  if (second) throw new Unreadable("A second YAML document starts here. Give it a file of its own.", second.range[0]);
  return { document: document!, comments };
}
