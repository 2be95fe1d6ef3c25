import { quota, reply, startFakeServer, tokenOf } from "./server";

/** Buildkite's authentication and its two limits a minute. Add endpoints with `route`. */
export async function fakeBuildkite({ clock = Date, organization = "acme", token = "bkua_fake", limit = 50 } = {}) {
  const tokens = new Set([token]);
  const quotas = { rest: quota(clock, Math.max(200, limit), 60_000), rest_user: quota(clock, limit, 60_000) };
  const secondsLeft = (own) => Math.ceil((own.resetAt - clock.now()) / 1000);

  async function around(request, next) {
    request.token = tokenOf(request);
    if (!tokens.has(request.token)) return reply(401, { message: "Authentication required." });
    const [scope, spent] = Object.entries(quotas).find(([, own]) => own.remaining === 0) ?? [];
    if (!spent) for (const own of Object.values(quotas)) own.used++;
    const result = spent
      ? reply(429, {
          message: "Rate limit exceeded",
          scope,
          limit: spent.limit,
          current: spent.used,
          reset: secondsLeft(spent),
        })
      : await next();
    const headers = Object.entries(quotas).flatMap(([name, own]) =>
      Object.entries({ Scope: name, Limit: own.limit, Remaining: own.remaining, Reset: secondsLeft(own) }).map(
        ([field, value]) => [`RateLimit-${name === "rest" ? "" : "User-"}${field}`, value],
      ),
    );
    return reply(result.status, result.body, { ...Object.fromEntries(headers), ...result.headers });
  }

  const server = await startFakeServer({ clock, around });
  const env = { BUILDKITE_API_URL: server.url, BUILDKITE_API_TOKEN: token, BUILDKITE_ORGANIZATION_SLUG: organization };
  return Object.assign(server, { organization, token, tokens, quotas, env });
}
