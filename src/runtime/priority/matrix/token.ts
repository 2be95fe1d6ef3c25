import { hash } from "node:crypto";
import { END, type Json, MEMBER, type Node, START } from "./json";

/** Makes queue tokens: 32 hex digits of SHA-256 over "namespace:path:json", with the job's keys sorted. */
export function createTokenMaker(
  json: Json,
  namespace: string,
): (job: Node, children: readonly Node[], path: string) => string {
  const { bytes, tape } = json;
  const source = viewOf(bytes);
  let scratch = Buffer.alloc(4096);
  let target = viewOf(scratch);

  /** Writes an object or a list, and returns the offset after it. */
  function writeSorted(node: Node, children: readonly Node[], offset: number): number {
    const order = json.isObject(node) ? json.shape(node).sorted : undefined;
    scratch[offset++] = bytes[tape[node + START]!]!;
    for (let index = 0; index < children.length; index++) {
      if (index > 0) scratch[offset++] = 0x2c;
      const child = children[order ? order[index]! : index]!;
      const nested = json.hasChildren(child);
      offset = copy(source, tape[child + MEMBER]!, tape[child + (nested ? START : END)]!, target, offset);
      if (nested) offset = writeSorted(child, json.children(child), offset);
    }
    scratch[offset++] = bytes[tape[node + END]! - 1]!;
    return offset;
  }

  return (job, children, path) => {
    const prefix = `${namespace}:${path}:`;
    const size = prefix.length * 3 + tape[job + END]! - tape[job + START]!;
    if (size > scratch.length) target = viewOf((scratch = Buffer.alloc(size * 2)));
    const end = writeSorted(job, children, scratch.write(prefix));
    return hash("sha256", new Uint8Array(scratch.buffer, scratch.byteOffset, end)).slice(0, 32);
  };
}

/** For ranges this short, a loop over words beats a call into Buffer.copy. */
function copy(source: DataView, from: number, end: number, target: DataView, offset: number): number {
  for (; from + 4 <= end; from += 4, offset += 4) target.setInt32(offset, source.getInt32(from, true), true);
  while (from < end) target.setUint8(offset++, source.getUint8(from++));
  return offset;
}

function viewOf({ buffer, byteOffset, length }: Buffer): DataView {
  return new DataView(buffer, byteOffset, length);
}
