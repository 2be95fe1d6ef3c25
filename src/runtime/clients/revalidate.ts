import type { Clock } from "../host/clock";
import type { Reply, Send } from "./transport";

// A poller that runs for months must not keep the reply for every run that it has seen.
const FORGET_AFTER = 15 * 60_000;

/** Repeats each read with the ETag of its last reply, and gives that reply back when nothing has changed. */
export function revalidating(send: Send, clock: Clock): Send {
  /** By address, least recently used first. */
  const remembered = new Map<string, { readonly reply: Reply; readonly usedAt: number }>();
  return async (method, url, outgoing = {}) => {
    if (method !== "GET") return send(method, url, outgoing);
    const known = remembered.get(url.href)?.reply;
    const etag = known?.headers.get("etag");
    const headers = { ...outgoing.headers, ...(etag && { "if-none-match": etag }) };
    const fresh = await send(method, url, { ...outgoing, headers });
    const reply = known && fresh.status === 304 ? withLinkOf(fresh, known) : fresh;
    remembered.delete(url.href);
    remembered.set(url.href, { reply, usedAt: clock.now() });
    for (const [address, { usedAt }] of remembered) {
      if (clock.now() - usedAt < FORGET_AFTER) break;
      remembered.delete(address);
    }
    return reply;
  };
}

/** A full last page can stay the same while a page is added after it, so a 304's own Link header wins. */
function withLinkOf(fresh: Reply, known: Reply): Reply {
  const link = fresh.headers.get("link");
  return link ? { ...known, headers: new Headers({ ...Object.fromEntries(known.headers), link }) } : known;
}
