import { MEMBER, NEXT, type Node, NODE_SIZE, type Shape, START, childrenOf } from "./json";

const SLOTS = 4096;

/** Gives objects with the same keys the same shape, without decoding their keys again. */
export class Shapes {
  readonly all: Shape[] = [];
  private readonly samples: Node[] = [];
  // A collision only costs a shape of its own, so no input makes the search slow.
  private readonly recent = new Int32Array(SLOTS).fill(-1);

  /** The index in `all` of a finished object's shape. */
  indexOf(bytes: Buffer, tape: Int32Array, object: Node): number {
    const end = tape[object + NEXT]!;
    let hash = 0;
    for (let child = object + NODE_SIZE; child < end; child = tape[child + NEXT]!) {
      const value = tape[child + START]!;
      hash = (Math.imul(hash, 31) + (value - tape[child + MEMBER]!) * 131 + bytes[value - 3]!) | 0;
    }
    const slot = (hash ^ (hash >>> 12)) & (SLOTS - 1);
    const known = this.recent[slot]!;
    if (known >= 0 && haveSameKeys(bytes, tape, object, this.samples[known]!)) return known;
    this.samples.push(object);
    return (this.recent[slot] = this.all.push(readShape(bytes, tape, object)) - 1);
  }
}

function haveSameKeys(bytes: Buffer, tape: Int32Array, first: Node, second: Node): boolean {
  const firstEnd = tape[first + NEXT]!;
  const secondEnd = tape[second + NEXT]!;
  let a = first + NODE_SIZE;
  let b = second + NODE_SIZE;
  for (; a < firstEnd && b < secondEnd; a = tape[a + NEXT]!, b = tape[b + NEXT]!) {
    // The closing quote is compared too, so neither key can be longer than the other.
    const end = tape[a + START]! - 1;
    for (let i = tape[a + MEMBER]! + 1, j = tape[b + MEMBER]! + 1; i < end; i++, j++) {
      if (bytes[i] !== bytes[j]) return false;
    }
  }
  return a === firstEnd && b === secondEnd;
}

function readShape(bytes: Buffer, tape: Int32Array, object: Node): Shape {
  const keys = childrenOf(tape, object).map(
    (child) => JSON.parse(bytes.toString("latin1", tape[child + MEMBER], tape[child + START]! - 1)) as string,
  );
  return {
    keys,
    positions: new Map(keys.map((key, position) => [key, position])),
    sorted: keys.map((_, position) => position).sort((a, b) => byCodePoint(keys[a]!, keys[b]!)),
  };
}

// JavaScript's own order is by UTF-16 unit, which puts U+10000 before U+FFFF.
function byCodePoint(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a.codePointAt(index) === b.codePointAt(index)) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}
