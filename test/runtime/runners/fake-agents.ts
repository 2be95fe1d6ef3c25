import { paged } from "../../support/fakes/server";

/** Buildkite's list of agents. Returns a function that adds one. */
export function withAgents(buildkite) {
  const agents = [];
  buildkite.route("GET /v2/organizations/:org/agents", (request) => paged(request, agents));
  return (queue, more = {}) => agents.push({ connection_state: "connected", queue, meta_data: [], ...more });
}
