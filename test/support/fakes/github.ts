import { createHash } from "node:crypto";
import { quota, reply, startFakeServer, tokenOf } from "./server";

/** GitHub's authentication, hourly limits and ETags. Add endpoints with `route`, and more tokens to `tokens`. */
export async function fakeGitHub({ clock = Date, repository = "acme/trainer", token = "ghs_fake", limit = 1000 } = {}) {
  const tokens = new Set([token]);
  const quotas = { core: quota(clock, limit, 3_600_000), graphql: quota(clock, limit, 3_600_000) };

  async function around(request, next) {
    request.token = tokenOf(request);
    if (!tokens.has(request.token)) return reply(401, { message: "Bad credentials" });
    const resource = request.path === "/graphql" ? "graphql" : "core";
    const own = quotas[resource];
    let result;
    if (own.remaining === 0) {
      const message = "API rate limit exceeded";
      result =
        resource === "core" ? reply(403, { message }) : reply(200, { errors: [{ type: "RATE_LIMITED", message }] });
    } else {
      result = revalidated(request, await next());
      if (result.status !== 304) own.used++;
    }
    return reply(result.status, result.body, {
      "x-ratelimit-limit": own.limit,
      "x-ratelimit-remaining": own.remaining,
      "x-ratelimit-reset": Math.ceil(own.resetAt / 1000),
      "x-ratelimit-resource": resource,
      ...result.headers,
    });
  }

  const server = await startFakeServer({ clock, around });
  const env = {
    GITHUB_API_URL: server.url,
    GITHUB_GRAPHQL_URL: `${server.url}/graphql`,
    GITHUB_REPOSITORY: repository,
    GITHUB_TOKEN: token,
  };
  return Object.assign(server, { repository, token, tokens, quotas, env });
}

function revalidated(request, result) {
  if (request.method !== "GET" || result.status !== 200) return result;
  const etag = `W/"${createHash("sha1").update(JSON.stringify(result.body)).digest("hex")}"`;
  const headers = { etag, ...result.headers };
  return request.headers["if-none-match"] === etag ? reply(304, undefined, headers) : reply(200, result.body, headers);
}

/** A fault for `github.fault(pattern, ...)`: the secondary limit, with or without its `retry-after` seconds. */
export const secondaryLimit = (retryAfter = undefined) => ({
  status: 403,
  body: { message: "You have exceeded a secondary rate limit. Please wait a few minutes before you try again." },
  headers: retryAfter === undefined ? {} : { "retry-after": retryAfter },
});
