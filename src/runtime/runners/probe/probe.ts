import { ExpectedError } from "../../../common/errors";
import type { Host } from "../../host/host";
import type { ProbeSpec } from "../spec";
import type { Pool } from "./pools";

/** Sets the output `choice`: the first online runner's place from 1, "fallback" or "none". Resolves to the exit status. */
export async function probe(
  { choices, otherwise }: ProbeSpec,
  host: Host,
  readPool: () => Promise<Pool>,
): Promise<number> {
  const pool = choices[0]!.autoscaled ? undefined : await readPool().catch(asValue);
  const known = pool instanceof ExpectedError ? undefined : pool;
  const index = choices.findIndex((choice) => choice.autoscaled || known?.online(choice));
  const missed = (index < 0 ? choices : choices.slice(0, index)).map(({ name }) => name).join(" or ");
  const reason =
    pool instanceof ExpectedError
      ? `Could not ask whether ${missed} is online: ${pool.message.replace(/\.$/, "")}.`
      : `No runner of ${missed} is online${known?.caveat ? ` (${known.caveat})` : ""}.`;

  const chosen = choices[index];
  if (chosen) {
    if (index > 0) await host.annotate("warning", `${reason} Using ${chosen.name}.`);
    else host.log(`Using ${chosen.name} (${chosen.autoscaled ? "a scale set" : `${known?.online(chosen)} online`}).`);
    await host.output("choice", String(index + 1));
    return 0;
  }
  if (typeof otherwise === "object") {
    await host.annotate("warning", `${reason} Falling back to ${otherwise.fallback}.`);
    await host.output("choice", "fallback");
    return 0;
  }
  const skips = otherwise === "skip";
  await host.annotate(
    skips ? "warning" : "error",
    `${reason} The lanes that need it ${skips ? "are skipped" : "cannot run"}.`,
  );
  await host.output("choice", "none");
  return skips ? 0 : 1;
}

function asValue(error: unknown): ExpectedError {
  if (error instanceof ExpectedError) return error;
  throw error;
}
