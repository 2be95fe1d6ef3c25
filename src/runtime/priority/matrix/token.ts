import { hash } from "node:crypto";
import { END, type Json, MEMBER, type Node, START } from "./json";

/** Makes queue tokens: 32 hex digits of SHA-256 over "namespace:path:json", with the job's keys sorted. */
export function createTokenMaker(json: Json, namespace: string): (job: Node, path: string) => string {
  let scratch = Buffer.allocUnsafe(4096);
  return (job, path) => {
    const prefix = `${namespace}:${path}:`;
    const size = prefix.length * 3 + json.tape[job + END]! - json.tape[job + START]!;
    if (size > scratch.length) scratch = Buffer.allocUnsafe(size * 2);
    const end = writeSorted(json, job, scratch, scratch.write(prefix));
    return hash("sha256", new Uint8Array(scratch.buffer, scratch.byteOffset, end)).slice(0, 32);
  };
}

/** Writes an object or a list, and returns the offset after it. */
function writeSorted(json: Json, node: Node, target: Buffer, offset: number): number {
  const { bytes, tape } = json;
  const children = json.children(node);
  const order = json.isObject(node) ? json.shape(node).sorted : undefined;
  target[offset++] = bytes[tape[node + START]!]!;
  for (let index = 0; index < children.length; index++) {
    if (index > 0) target[offset++] = 0x2c;
    const child = children[order ? order[index]! : index]!;
    const nested = json.hasChildren(child);
    const end = tape[child + (nested ? START : END)]!;
    for (let from = tape[child + MEMBER]!; from < end; from++) target[offset++] = bytes[from]!;
    if (nested) offset = writeSorted(json, child, target, offset);
  }
  target[offset++] = bytes[tape[node + END]! - 1]!;
  return offset;
}
