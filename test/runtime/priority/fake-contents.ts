import { reply } from "../../support/fakes/server";

/** Serves `branches`, which maps each branch to its files. */
export function withContents(github, branches) {
  const missing = reply(404, { message: "Not Found" });
  return github
    .route("GET /repos/:owner/:repo/branches/*name", ({ params }) =>
      branches[params.name] ? { name: params.name } : missing,
    )
    .route("GET /repos/:owner/:repo/contents/*path", ({ params, query, headers }) => {
      const text = branches[query.get("ref").replace("refs/heads/", "")]?.[params.path];
      if (text === undefined) return missing;
      return headers.accept.includes("raw") ? text : { encoding: "base64", content: btoa(text) };
    });
}
