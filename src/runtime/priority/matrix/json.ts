/** A value's place in a `Json`. The whole document is ROOT. */
export type Node = number;
export const ROOT: Node = 0;

// A node is these offsets into the tape. Its descendants follow it directly, up to NEXT.
export const MEMBER = 0;
export const START = 1;
export const END = 2;
export const NEXT = 3;
export const SHAPE = 4;
export const NODE_SIZE = 5;

export const OPEN_OBJECT = 0x7b;
export const OPEN_ARRAY = 0x5b;

/** The keys of an object. A matrix has few distinct ones, so they are decoded and sorted once. */
export interface Shape {
  readonly keys: readonly string[];
  readonly positions: ReadonlyMap<string, number>;
  /** Positions, in the order of their keys' code points. */
  readonly sorted: readonly number[];
}

/**
 * A JSON document as compact ASCII text with an index into it. Numbers are never converted, so they keep their
 * exact text, and a job is hashed and printed by copying ranges.
 */
export class Json {
  readonly text: string;

  constructor(
    readonly bytes: Buffer,
    readonly tape: Int32Array,
    private readonly shapes: readonly Shape[],
  ) {
    this.text = bytes.toString("latin1");
  }

  isObject(node: Node): boolean {
    return this.bytes[this.tape[node + START]!] === OPEN_OBJECT;
  }

  isArray(node: Node): boolean {
    return this.bytes[this.tape[node + START]!] === OPEN_ARRAY;
  }

  hasChildren(node: Node): boolean {
    return this.tape[node + NEXT] !== node + NODE_SIZE;
  }

  children(node: Node): Node[] {
    return childrenOf(this.tape, node);
  }

  shape(object: Node): Shape {
    return this.shapes[this.tape[object + SHAPE]!]!;
  }

  /** Works a fact about an object's keys out once for all objects that share them. */
  perShape<Fact>(factOf: (shape: Shape) => Fact): (object: Node) => Fact {
    const facts: Fact[] = [];
    return (object) => (facts[this.tape[object + SHAPE]!] ??= factOf(this.shape(object)));
  }

  member(node: Node, key: string): Node | undefined {
    const position = this.isObject(node) ? this.shape(node).positions.get(key) : undefined;
    return position === undefined ? undefined : this.children(node)[position];
  }

  /** The value as JSON. */
  source(node: Node): string {
    return this.text.slice(this.tape[node + START], this.tape[node + END]);
  }

  /** `"key":` for an object's member, and nothing for a list's item. */
  lead(node: Node): string {
    return this.text.slice(this.tape[node + MEMBER], this.tape[node + START]);
  }
}

export function childrenOf(tape: Int32Array, node: Node): Node[] {
  const children: Node[] = [];
  for (let child = node + NODE_SIZE; child < tape[node + NEXT]!; child = tape[child + NEXT]!) children.push(child);
  return children;
}
