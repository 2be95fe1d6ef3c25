import { describe, expect, test } from "vitest";
import * as z from "zod/mini";
import { ifStatus } from "../../../src/runtime/clients/api-error";
import { createBuildkiteClient } from "../../../src/runtime/clients/buildkite";
import { createGitHubClient } from "../../../src/runtime/clients/github";
import { apiPath } from "../../../src/runtime/clients/rest";
import { fakeBuildkite } from "../../support/fakes/buildkite";
import { fakeClock } from "../../support/fakes/clock";
import { fakeGitHub, secondaryLimit } from "../../support/fakes/github";
import { cursorPaged, paged, reply, startFakeServer } from "../../support/fakes/server";

const numbers = Array.from({ length: 250 }, (_, index) => index);

async function setUp(fake, create, { limit, ...options } = {}) {
  const clock = fakeClock();
  const server = await fake({ clock, limit });
  const made = [];
  server.route("GET /numbers", (request) => paged(request, numbers));
  server.route("POST /things", ({ body }) => reply(201, { id: made.push(body) }));
  return { clock, server, made, client: create({ env: server.env, clock, ...options }) };
}
const github = (options) => setUp(fakeGitHub, createGitHubClient, options);
const buildkite = (options) => setUp(fakeBuildkite, createBuildkiteClient, options);

describe.each([
  ["GitHub", github],
  ["Buildkite", buildkite],
])("the %s client", (name, start) => {
  test("reads every page, and only those that it reaches", async () => {
    const { client, server } = await start();
    expect(await client.list("/numbers")).toEqual(numbers);
    for await (const number of client.paginate("/numbers")) if (number === 5) break;
    expect(server.requests).toHaveLength(4);
  });

  test.each([{ status: 502 }, { drop: "request" }, { drop: "reply" }])("repeats a read after %o", async (fault) => {
    const { client, server, clock } = await start();
    server.fault("GET /numbers", { ...fault, skip: 1, times: 2 });
    expect(await client.list("/numbers")).toEqual(numbers);
    expect(clock.sleeps).toEqual([1000, 2000]);
  });

  test.each([{ status: 502, performed: true }, { drop: "reply" }])("never repeats a write after %o", async (fault) => {
    const { client, server, made } = await start();
    server.fault("POST /things", fault);
    await expect(client.request("POST", "/things", { body: {} })).rejects.toMatchObject({ outcomeUnknown: true });
    expect(made).toHaveLength(1);
  });

  test("repeats a write that the caller declares safe", async () => {
    const { client, server } = await start();
    server.fault("POST /things", { drop: "request" });
    expect(await client.request("POST", "/things", { body: {}, repeatable: true })).toEqual({ id: 1 });
  });

  test("gives up on a server that never answers", async () => {
    const { client, server } = await start({ timeout: 30, attempts: 2 });
    server.fault("*", { hang: true, times: 2 });
    await expect(client.request("GET", "/numbers")).rejects.toThrow(
      `${name} GET /numbers failed: no reply within 30ms`,
    );
  });

  test("stops when its signal aborts", async () => {
    const { client, server } = await start();
    const controller = new AbortController();
    server.fault("*", { hang: true, before: () => controller.abort(new Error("cancelled")) });
    await expect(client.request("GET", "/numbers", { signal: controller.signal })).rejects.toThrow("cancelled");
  });

  test("waits out a spent limit without being refused", async () => {
    const { client, server, clock } = await start({ limit: 2, maxWait: 3_600_000 });
    expect(await client.list("/numbers")).toEqual(numbers);
    expect(server.requests.map(({ status }) => status)).toEqual([200, 200, 200]);
    expect(clock.sleeps).toEqual([name === "GitHub" ? 3_600_000 : 60_000]);
  });

  test("repeats a write that a limit turned away", async () => {
    const { client, server, made } = await start({ maxWait: 3_600_000 });
    for (const quota of Object.values(server.quotas)) quota.used = quota.limit;
    await client.request("POST", "/things", { body: {} });
    expect([server.requests.length, made.length]).toEqual([2, 1]);
  });

  test("fails at once when the limit outlasts its patience", async () => {
    const { client, clock } = await start({ limit: 1, maxWait: 5000 });
    await expect(client.list("/numbers")).rejects.toMatchObject({ rateLimited: true });
    expect(clock.sleeps).toEqual([]);
  });

  test("sends its token to no other host, by link or by redirect", async () => {
    const { client, server } = await start();
    const other = (await startFakeServer()).route("*", () => []);
    server.route("GET /linked", () => reply(200, [], { link: `<${other.url}/x>; rel="next"` }));
    server.route("* /moved", () => reply(307, undefined, { location: `${other.url}/x` }));
    await expect(client.list("/linked")).rejects.toThrow("refused to send the token");
    await expect(client.request("POST", "/moved")).rejects.toThrow("refused to send the token");
    await client.request("GET", "/moved");
    expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  test("follows a moved write as a write, or not at all", async () => {
    const { client, server, made } = await start();
    server.route("POST /:status/old", ({ params }) => reply(Number(params.status), undefined, { location: "/things" }));
    await client.request("POST", "/307/old", { body: { a: 1 } });
    await expect(client.request("POST", "/301/old", { body: {} })).rejects.toMatchObject({ status: 301 });
    expect(made).toEqual([{ a: 1 }]);
  });

  test("reports a refusal once, with its reason and without the token", async () => {
    const { client, server } = await start();
    server.fault("*", { status: 403, body: `<h1>No\n${server.token}</h1>` });
    await expect(client.request("GET", "/numbers")).rejects.toThrow(`${name} GET /numbers failed: 403 <h1>No ***</h1>`);
    expect(await client.request("GET", "/missing").catch(ifStatus(404))).toBeUndefined();
    expect(server.requests).toHaveLength(2);
  });

  test("names the field of an unexpected reply", async () => {
    const { client } = await start();
    const schema = z.object({ id: z.string() });
    await expect(client.request("POST", "/things", { schema })).rejects.toThrow("id: Invalid input: expected string");
  });
});

test("GitHub's secondary limit is obeyed, by its header or else for a minute and then two", async () => {
  const { client, server, clock } = await github();
  server.fault("*", secondaryLimit(7));
  await client.request("POST", "/things");
  server.fault("*", { ...secondaryLimit(), times: 2 });
  await client.request("POST", "/things");
  expect(clock.sleeps).toEqual([7000, 60_000, 120_000]);
});

test("a poller's unchanged reads cost no quota", async () => {
  const { client, server } = await github({ revalidate: true });
  await client.list("/numbers");
  expect(await client.list("/numbers")).toEqual(numbers);
  expect(server.quotas.core.used).toBe(3);
});

test("a poller forgets the replies that it has stopped asking for", async () => {
  const { client, server } = await github({ revalidate: true });
  const read = (page) => client.request("GET", "/numbers", { query: { page } });
  await read(1);
  for (let round = 0; round < 3; round++) {
    server.clock.advance(10 * 60_000);
    await read(2);
  }
  await read(1);
  expect(server.requests.map(({ status }) => status)).toEqual([200, 200, 304, 304, 200]);
});

test("GraphQL gives its data, waits out its limit and rejects errors sent with 200", async () => {
  const { client, server } = await github({ maxWait: 3_600_000 });
  server.route("POST /graphql", ({ body }) =>
    body.variables ? { data: body.variables } : { errors: [{ message: "No" }] },
  );
  server.quotas.graphql.used = 1000;
  expect(await client.graphql("query { a }", { a: 1 })).toEqual({ a: 1 });
  await expect(client.graphql("query { a }")).rejects.toThrow("GitHub GraphQL failed: No");
});

test("Buildkite's cursor pages are followed, with repeated query keys", async () => {
  const { client, server } = await buildkite();
  server.route("GET /v2/jobs", (request) => cursorPaged(request, numbers));
  expect(await client.list("/v2/jobs", { items: "items", query: { "state[]": ["a", "b"] } })).toEqual(numbers);
  expect(server.requests.at(-1).query.getAll("state[]")).toEqual(["a", "b"]);
});

test("a hole in a path stays text", () => {
  expect(apiPath`/repos/${"a/b"}/branches/${"x?y#z %"}`).toBe("/repos/a/b/branches/x%3Fy%23z%20%25");
  expect(() => apiPath`/users/${"../admin"}`).toThrow("cannot be part of an API path");
});

test("a missing token, a broken one and a bad URL are each named", () => {
  expect(() => createGitHubClient({ env: { GITHUB_TOKEN: "" } })).toThrow("GITHUB_TOKEN is not set");
  expect(() => createGitHubClient({ env: { GITHUB_TOKEN: "a\nb" } })).toThrow("holds a space");
  expect(() => createBuildkiteClient({ env: { BUILDKITE_API_URL: "nope" } })).toThrow(
    "BUILDKITE_API_URL must be a URL",
  );
});

test.each([
  [{ scope: "rest_user", reset: 1 }, { "RateLimit-User-Reset": 42, "RateLimit-Reset": 5 }, 42_000],
  [{ scope: "rest" }, { "RateLimit-Reset": 9 }, 9000],
  [{ reset: 17 }, { "RateLimit-Reset": -1 }, 17_000],
])("Buildkite's 429 with %o waits for the limit that refused it", async (body, headers, wait) => {
  const { client, server, clock } = await buildkite();
  server.fault("*", { status: 429, body, headers });
  await client.request("POST", "/things");
  expect(clock.sleeps).toEqual([wait]);
});
