import { type Env, requireEnv } from "../host/env";

/** The variable in which steps pass the secret that may see runners. */
export const TOKEN_VARIABLE = "LANEWRIGHT_RUNNERS_TOKEN";

/** That secret, or on a laptop the service's usual variable. */
export function runnersToken(env: Env, usual: string): string {
  return env[TOKEN_VARIABLE] === undefined && env[usual]?.trim()
    ? env[usual].trim()
    : requireEnv(env, TOKEN_VARIABLE, "a token that may list runners (a pull request from a fork gets no secrets)");
}
