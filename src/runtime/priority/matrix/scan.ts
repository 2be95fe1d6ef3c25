import { isUtf8 } from "node:buffer";
import { InputError } from "../../../common/errors";
import { notUtf8 } from "../../host/files";
import { END, Json, MEMBER, NEXT, NODE_SIZE, OPEN_ARRAY, OPEN_OBJECT, SHAPE, START } from "./json";
import { Shapes } from "./shapes";

export const MAX_BYTES = 256 * 2 ** 20;
const MAX_DEPTH = 500;

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const DELETE = 0x7f;
const SCALAR = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/** Checks and indexes a JSON document. `name` is where it came from, for errors. */
export function scanJson(source: Buffer, name: string): Json {
  if (source.length > MAX_BYTES) throw tooLarge(name);
  if (!isUtf8(source)) throw notUtf8(name);
  return new Scanner(source, name).document();
}

export function tooLarge(name: string): InputError {
  return new InputError(`${name} is larger than ${MAX_BYTES / 2 ** 20} MiB. Score it in parts.`);
}

class Scanner {
  private readonly shapes = new Shapes();
  private compact: Buffer;
  private tape: Int32Array;
  private read = 0;
  private written = 0;
  private nodes = 0;

  constructor(
    private readonly source: Buffer,
    private readonly name: string,
  ) {
    this.compact = Buffer.allocUnsafe(source.length);
    // Pages that are never written cost nothing, so this is generous.
    this.tape = new Int32Array(NODE_SIZE * (64 + (source.length >> 3)));
    if (source[0] === 0xef && source[1] === 0xbb && source[2] === 0xbf) this.read = 3;
  }

  document(): Json {
    if (this.peek() < 0) throw new InputError(`${this.name} is empty. It must be JSON; [] is a matrix of no jobs.`);
    this.value(0, 0);
    if (this.peek() >= 0) this.expected("the end of the input");
    if (this.written > MAX_BYTES) throw tooLarge(this.name);
    return new Json(this.compact.subarray(0, this.written), this.tape, this.shapes.all);
  }

  private value(member: number, depth: number): void {
    const node = this.nodes;
    if ((this.nodes += NODE_SIZE) > this.tape.length) this.growTape();
    this.tape[node + MEMBER] = member;
    this.tape[node + START] = this.written;
    const first = this.peek();
    const opened = this.read;
    if (first === QUOTE) this.string();
    else if (first === OPEN_OBJECT || first === OPEN_ARRAY) this.container(first, depth + 1);
    else this.scalar();
    this.tape[node + END] = this.written;
    this.tape[node + NEXT] = this.nodes;
    if (first !== OPEN_OBJECT) return;
    const index = (this.tape[node + SHAPE] = this.shapes.indexOf(this.compact, this.tape, node));
    const { keys, positions } = this.shapes.all[index]!;
    if (positions.size < keys.length) this.repeatedKey(opened, index);
  }

  private container(open: number, depth: number): void {
    if (depth > MAX_DEPTH) this.fail(this.read, `the matrix nests more than ${MAX_DEPTH} deep`);
    // In ASCII each closing bracket comes two after its opening one.
    const close = open + 2;
    this.take(open);
    if (this.take(close)) return;
    do {
      const member = this.written;
      if (open === OPEN_OBJECT) {
        if (this.peek() !== QUOTE) this.expected("a key in double quotes");
        this.string();
        if (!this.take(COLON)) this.expected('":"');
      }
      this.value(member, depth);
    } while (this.take(COMMA));
    if (!this.take(close)) this.expected(`"," or "${String.fromCharCode(close)}"`);
  }

  private string(): void {
    const { source, compact } = this;
    let { read, written } = this;
    let byte = QUOTE;
    do {
      compact[written++] = byte;
      byte = source[++read] ?? -1;
    } while (byte >= 0x20 && byte !== QUOTE && byte !== BACKSLASH && byte < DELETE);
    if (byte !== QUOTE) return this.escapedString();
    compact[written] = QUOTE;
    this.read = read + 1;
    this.written = written + 1;
  }

  /** Respells a string as tokens hash it: the shortest escapes, with DEL and above as lowercase \uXXXX. */
  private escapedString(): void {
    const { source, read } = this;
    let end = read + 1;
    while (end < source.length && source[end] !== QUOTE) end += source[end] === BACKSLASH ? 2 : 1;
    let text: unknown;
    try {
      text = JSON.parse(source.toString("utf8", read, ++end));
    } catch {
      this.fail(read, "this JSON string is not closed, or holds a bad escape or a raw control character such as a tab");
    }
    const ascii = JSON.stringify(text).replace(
      /[\x7f-\uffff]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    const needed = this.written + ascii.length + source.length - end;
    if (needed > this.compact.length) this.compact = Buffer.concat([this.compact], needed + (needed >> 1));
    this.written += this.compact.write(ascii, this.written, "latin1");
    this.read = end;
  }

  private scalar(): void {
    const { source, compact, read: start } = this;
    let { read, written } = this;
    // Plain integers and the three words are told apart here, since matching each to a pattern is slow.
    let digits = 0;
    let code = 0;
    for (let byte = source[read] ?? -1; isScalarByte(byte); byte = source[++read] ?? -1) {
      compact[written++] = byte;
      if (byte >= 0x30 && byte <= 0x39) digits++;
      code = code * 128 + byte;
    }
    const length = read - start;
    const isInteger = length > 0 && digits === length && (length === 1 || source[start] !== 0x30);
    if (!isInteger && code !== TRUE && code !== FALSE && code !== NULL) {
      if (!SCALAR.test(source.toString("latin1", start, read))) this.expected("a value");
    }
    this.read = read;
    this.written = written;
  }

  /** The next byte after white space, or -1 at the end. */
  private peek(): number {
    let byte = this.source[this.read] ?? -1;
    while (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) byte = this.source[++this.read] ?? -1;
    return byte;
  }

  private take(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.compact[this.written++] = byte;
    this.read++;
    return true;
  }

  private growTape(): void {
    const larger = new Int32Array(this.tape.length * 2);
    larger.set(this.tape);
    this.tape = larger;
  }

  private repeatedKey(offset: number, shape: number): never {
    const { keys, positions } = this.shapes.all[shape]!;
    const key = keys.find((each, position) => positions.get(each) !== position);
    this.fail(offset, `this object has the key ${JSON.stringify(key)} twice. Keep one`);
  }

  private expected(what: string): never {
    const [found] = /^[\w.+-]+|^./su.exec(this.source.toString("utf8", this.read, this.read + 30)) ?? [];
    const instead = found === undefined ? "the input ends" : `found ${JSON.stringify(found)}`;
    this.fail(this.read, `not valid JSON: expected ${what}, but ${instead}`);
  }

  private fail(offset: number, message: string): never {
    const lines = this.source.toString("utf8", 0, offset).split("\n");
    throw new InputError(`${this.name}:${lines.length}:${lines.at(-1)!.length + 1}: ${message}.`);
  }
}

const wordCode = (word: string): number => Buffer.from(word).reduce((code, byte) => code * 128 + byte, 0);
const TRUE = wordCode("true");
const FALSE = wordCode("false");
const NULL = wordCode("null");

/** A lowercase letter, a digit or one of "+-.E". */
function isScalarByte(byte: number): boolean {
  if (byte > 0x39) return (byte >= 0x61 && byte <= 0x7a) || byte === 0x45;
  return byte >= 0x30 || byte === 0x2b || byte === 0x2d || byte === 0x2e;
}
