import { EVENT_ID, type Event, parseEvents, YAMLException } from "js-yaml";
import type { Comment } from "./comments";
import { TOO_DEEP, TOO_LARGE, YAML_LIMITS } from "./limits";

/** Ends the reading of a file, at an offset into its text. */
export class Unreadable extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

// A first line of a block of text is left alone, since it sets the block's indentation.
const CLOSING_BRACKET = /^(?= *[\]}])(?<![|>][-+\d]* *\n+) */gm;

/** A text as the parser's events. Their offsets are into `text`, which has the lines of the given one. */
export class Syntax {
  text: string;
  private lineStarts: number[] | undefined;

  constructor(given: string) {
    this.text = given.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  }

  events(): Event[] {
    if (Buffer.byteLength(this.text) > YAML_LIMITS.bytes) throw new Unreadable(TOO_LARGE, 0);
    if (this.text.includes("\0")) throw new Unreadable("The file is not UTF-8 text. Save it as UTF-8.", 0);
    try {
      return this.parse();
    } catch (error) {
      if (!(error instanceof Unreadable) || !/[\]}]/.test(this.text[error.offset] ?? "")) throw error;
      return this.parseWithBracketsIndented();
    }
  }

  positionOf(offset: number): { line: number; column: number } {
    this.lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)];
    let [low, high] = [0, this.lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.lineStarts[middle]! <= offset) low = middle;
      else high = middle;
    }
    return { line: low + 1, column: offset - this.lineStarts[low]! + 1 };
  }

  /** The events leave comments out, so they are the "#" that lie in no scalar. */
  comments(events: readonly Event[]): Comment[] {
    const isInScalar = scalarTest(events);
    const comments: Comment[] = [];
    const start = /(?<!\S)#/g;
    for (let found; (found = start.exec(this.text));) {
      if (isInScalar(found.index)) continue;
      const end = this.text.indexOf("\n", found.index);
      start.lastIndex = end < 0 ? this.text.length : end;
      comments.push({ source: this.text.slice(found.index, start.lastIndex), offset: found.index });
    }
    return comments;
  }

  private parse(): Event[] {
    try {
      return parseEvents(this.text, { maxDepth: YAML_LIMITS.depth * 2 });
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const message = error.reason.includes("maxDepth")
        ? TOO_DEEP
        : `This is not valid YAML: ${inPlainWords(error.reason)}.`;
      throw new Unreadable(message, error.mark?.position ?? 0);
    }
  }

  /** GitHub and Buildkite let a closing bracket stand right below its key, and YAML wants it one further in. */
  private parseWithBracketsIndented(): Event[] {
    const given = this.text;
    this.text = given.replace(CLOSING_BRACKET, "$& ");
    // That also moved the lines of scripts which start with a bracket, and shows which those are.
    const isInScalar = scalarTest(this.parse());
    let added = 0;
    this.text = given.replace(CLOSING_BRACKET, (indent: string, offset: number) =>
      isInScalar(offset + indent.length + ++added) ? indent : `${indent} `,
    );
    return this.parse();
  }
}

/** Offsets have to be asked about in rising order. */
function scalarTest(events: readonly Event[]): (offset: number) => boolean {
  let next = 0;
  return (offset) => {
    for (; next < events.length; next++) {
      const event = events[next]!;
      if (event.type === EVENT_ID.SCALAR && event.valueEnd > offset) return event.valueStart <= offset;
    }
    return false;
  };
}

function inPlainWords(reason: string): string {
  if (reason === "deficient indentation")
    return "a bracket or a quote above is not closed, or this line needs more indentation";
  return reason.startsWith("bad indentation")
    ? `${reason}. Line it up with its neighbours, and put quotes around a value that holds ": " or starts with a symbol`
    : reason;
}
