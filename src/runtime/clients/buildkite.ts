import { requireEnv } from "../host/env";
import { type ClientOptions, createRestClient, type RestClient, urlFrom } from "./rest";
import type { Reply } from "./transport";

/** Reads BUILDKITE_API_URL and, unless a token is given, BUILDKITE_API_TOKEN. Paths start with "/v2". */
export function createBuildkiteClient(options: ClientOptions = {}): RestClient {
  const { env = process.env } = options;
  const service = {
    name: "Buildkite",
    baseUrl: urlFrom(env, "BUILDKITE_API_URL", "https://api.buildkite.com").replace(/\/v2$/, ""),
    token: options.token?.trim() ?? requireEnv(env, "BUILDKITE_API_TOKEN", "a Buildkite API access token"),
    pauseAfter,
  };
  return createRestClient(service, options);
}

// The organization and the user each have a limit, whose reset counts seconds from now.
function pauseAfter({ status, headers, body }: Reply): number | undefined {
  const resets = ["ratelimit", "ratelimit-user"]
    .filter((limit) => headers.get(`${limit}-remaining`) === "0")
    .map((limit) => Number(headers.get(`${limit}-reset`) ?? NaN));
  if (status === 429) resets.push(Number((body as { reset?: number } | undefined)?.reset));
  const seconds = resets.filter(Number.isFinite);
  return seconds.length > 0 ? Math.max(...seconds) * 1000 : undefined;
}
