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
const LIMITS = { rest: "ratelimit", rest_user: "ratelimit-user" };

function pauseAfter({ status, headers, body }: Reply): number | undefined {
  const refusal = status === 429 ? (body as { scope?: string; reset?: number } | undefined) : undefined;
  const resets = Object.entries(LIMITS)
    .filter(([scope, header]) => scope === refusal?.scope || headers.get(`${header}-remaining`) === "0")
    .map(([, header]) => Number(headers.get(`${header}-reset`) ?? NaN));
  const seconds = [...resets, Number(refusal?.reset)].filter((reset) => reset >= 0);
  return seconds.length > 0 ? Math.max(...seconds) * 1000 : undefined;
}
