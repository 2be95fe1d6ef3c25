import { once } from "node:events";
import { ExpectedError, messageOf } from "../../common/errors";
import type { Env } from "../host/env";
import { spawnScript } from "../host/spawn";
import { readLimited } from "../priority/matrix/read";

/** Runs the user's command, and resolves to what it printed if `capture` is set. `what` names it in the error. */
export async function runScript(
  command: readonly string[],
  { what, env, capture = false }: { readonly what: string; readonly env: Env; readonly capture?: boolean },
): Promise<Buffer> {
  const { child, stdout } = spawnScript(command, { env, stdio: ["ignore", capture ? "pipe" : "inherit", "inherit"] });
  const ended = once(child, "close").catch((error: unknown) => {
    throw new ExpectedError(`${what} could not start: ${messageOf(error)}.`);
  });
  const [printed, [code, signal]] = await Promise.all([
    stdout ? readLimited(stdout, "The matrix") : Buffer.alloc(0),
    ended,
  ]);
  if (code !== 0) throw new ExpectedError(`${what} failed with ${signal ?? `exit status ${code}`}.`);
  return printed;
}
