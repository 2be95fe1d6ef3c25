import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { text } from "node:stream/consumers";

const TAIL_BYTES = 4000;

/** The end of a log, if this machine can see it. */
export async function tailOf(path: string): Promise<string | undefined> {
  try {
    return await text(createReadStream(path, { start: Math.max(0, (await stat(path)).size - TAIL_BYTES) }));
  } catch {
    return undefined;
  }
}
