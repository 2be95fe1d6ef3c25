import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

// Benchmarks use the fakes too, and close them themselves.
const vitest = process.env.VITEST ? await import("vitest") : undefined;

class Reply {
  constructor(status, body, headers) {
    Object.assign(this, { status, body, headers });
  }
}

/** What a route returns for anything but a plain 200. A string body is sent as it is; status 0 resets the connection. */
export const reply = (status, body = undefined, headers = {}) => new Reply(status, body, headers);

/**
 * A JSON server on loopback that stops when the test ends. `around(request, next)` wraps every route,
 * for a service's authentication and limits.
 */
export async function startFakeServer({ clock = Date, around = (_request, next) => next() } = {}) {
  const routes = [];
  const faults = [];
  const requests = [];
  const crashes = [];

  async function route(request) {
    for (const { matches, handler } of routes) {
      const params = matches(request);
      if (!params) continue;
      const result = await handler(Object.assign(request, { params }));
      return result instanceof Reply ? result : reply(result === undefined ? 204 : 200, result);
    }
    return reply(404, { message: "Not Found" });
  }

  async function answer(request) {
    const fault = faults.find((each) => each.times > 0 && each.matches(request) && each.skip-- <= 0);
    if (fault) fault.times--;
    await fault?.before?.(request);
    if (fault?.drop === "request" || fault?.hang) return fault.hang ? "hang" : "drop";
    const injected = fault?.status && reply(fault.status, fault.body ?? { message: "Injected fault" }, fault.headers);
    if (injected && !fault.performed) return injected;
    const real = await around(request, () => route(request));
    return fault?.drop === "reply" ? "drop" : injected || real;
  }

  const server = createServer(async (incoming, outgoing) => {
    const url = new URL(incoming.url, fake.url);
    const raw = await text(incoming).catch(() => "");
    const { method, headers } = incoming;
    const request = { method, url, path: url.pathname, query: url.searchParams, headers, time: clock.now() };
    requests.push(request);
    let result;
    try {
      request.body = raw && headers["content-type"]?.includes("json") ? JSON.parse(raw) : raw || undefined;
      result = await answer(request);
    } catch (error) {
      crashes.push(error);
      result = reply(500, { message: String(error) });
    }
    if (result === "hang") return;
    if (result === "drop" || result.status === 0) return void incoming.socket.destroy();
    request.status = result.status;
    const isText = typeof result.body === "string";
    outgoing.writeHead(result.status, {
      "content-type": isText ? "text/plain" : "application/json",
      date: new Date(clock.now()).toUTCString(),
      ...result.headers,
    });
    outgoing.end(isText ? result.body : JSON.stringify(result.body));
  });
  // A connection closed for idling under load would look like an injected fault.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");

  const fake = {
    url: `http://127.0.0.1:${server.address().port}`,
    clock,
    /** Every request so far: {method, path, query, headers, body, time, status}. */
    requests,
    /** Adds a route such as "GET /repos/:owner/:repo/contents/*path". The last one added wins. */
    route(pattern, handler) {
      routes.unshift({ matches: matcher(pattern), handler });
      return fake;
    },
    /**
     * Spoils the next `times` (1) matching requests, after `skip` (0) good ones:
     * {status, body, headers} answers without acting, or with `performed: true` after acting;
     * {drop: "request"} resets the connection without acting, {drop: "reply"} after acting;
     * {hang: true} never answers; {before(request)} changes the world first.
     */
    fault(pattern, fault) {
      faults.push({ times: 1, skip: 0, ...fault, matches: matcher(pattern) });
      return fake;
    },
    requestsTo: (pattern) => requests.filter(matcher(pattern)),
    async close() {
      server.close();
      server.closeAllConnections();
      if (crashes.length > 0) throw crashes[0];
    },
  };
  vitest?.onTestFinished(fake.close);
  return fake;
}

/** "METHOD /path", where the method may be "*"; "*" alone matches everything. */
function matcher(pattern) {
  const [method, path = "/*rest"] = pattern.split(" ");
  const source = path.replace(/:(\w+)|\*(\w*)/g, (_, one, rest) =>
    one ? `(?<${one}>[^/]+)` : `(?<${rest || "rest"}>.*)`,
  );
  const expression = new RegExp(`^${source}$`);
  return (request) => {
    const match = (method === "*" || method === request.method) && expression.exec(request.path);
    if (!match) return undefined;
    return Object.fromEntries(
      Object.entries(match.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]),
    );
  };
}

/** One page of `items` by `page` and `per_page`, with a Link header. With a `key`, it is {total_count, [key]}. */
export function paged(request, items, key = undefined) {
  const size = pageSize(request);
  const page = Number(request.query.get("page") ?? 1);
  const slice = items.slice((page - 1) * size, page * size);
  const last = Math.ceil(items.length / size);
  const link = (to, rel) => `<${urlWith(request, "page", to)}>; rel="${rel}"`;
  const headers = page < last ? { link: `${link(page + 1, "next")}, ${link(last, "last")}` } : {};
  return reply(200, key ? { total_count: items.length, [key]: slice } : slice, headers);
}

/** One page as {items, links}, as Buildkite lists a build's jobs. */
export function cursorPaged(request, items) {
  const from = Number(request.query.get("after") ?? 0);
  const to = from + pageSize(request);
  const next = to < items.length ? urlWith(request, "after", to) : null;
  return { items: items.slice(from, to), links: { self: request.url.href, next } };
}

const pageSize = (request) => Math.min(100, Number(request.query.get("per_page") ?? 30));

function urlWith(request, name, value) {
  const url = new URL(request.url);
  url.searchParams.set(name, value);
  return url.href;
}

/** A quota of `limit` requests in each window. Tests may set `limit` and `used`. */
export function quota(clock, limit, windowMilliseconds) {
  return {
    limit,
    used: 0,
    resetAt: clock.now() + windowMilliseconds,
    get remaining() {
      if (clock.now() >= this.resetAt) [this.used, this.resetAt] = [0, clock.now() + windowMilliseconds];
      return Math.max(0, this.limit - this.used);
    },
  };
}

export const tokenOf = (request) => /^(?:Bearer|token) (.+)$/.exec(request.headers.authorization ?? "")?.[1];
