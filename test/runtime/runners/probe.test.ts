import { describe, expect, test } from "vitest";
import { createHost } from "../../../src/runtime/host/host";
import { buildkitePool, githubPool } from "../../../src/runtime/runners/probe/pools";
import { probe } from "../../../src/runtime/runners/probe/probe";
import { fakeBuildkite } from "../../support/fakes/buildkite";
import { fakeClock } from "../../support/fakes/clock";
import { fakeGitHub } from "../../support/fakes/github";
import { withActions } from "./fake-actions";
import { withAgents } from "./fake-agents";

const choice = (name, more = {}) => ({ name, labels: ["self-hosted", name], agents: { queue: name }, ...more });
const FALLBACK = { fallback: "ubuntu-24.04" };

function asker(server, pool) {
  return async (choices, otherwise = FALLBACK, env = {}) => {
    const lines = [];
    const host = createHost({ env: { ...server.env, ...env }, write: (line) => lines.push(line) });
    const exit = await probe({ version: 1, choices, otherwise }, host, () => pool(host, fakeClock()));
    return { exit, log: lines.join("\n"), choice: /^output choice=(.*)$/m.exec(lines.join("\n"))[1] };
  };
}

async function github() {
  const server = await fakeGitHub();
  const { addRunner } = withActions(server);
  const add = (name, online = true) => addRunner(name, ["self-hosted", name.toUpperCase()], { online, busy: true });
  return { server, add, addRunner, ask: asker(server, githubPool) };
}

async function buildkite() {
  const server = await fakeBuildkite();
  const addAgent = withAgents(server);
  const add = (name, online = true) => addAgent(name, { connection_state: online ? "connected" : "stopping" });
  return { server, add, addAgent, ask: asker(server, buildkitePool) };
}

describe.each([
  ["GitHub", github],
  ["Buildkite", buildkite],
])("on %s", (_, setUp) => {
  test("the first choice that is online wins, on whatever page it is listed", async () => {
    const { add, ask } = await setUp();
    for (let index = 0; index < 120; index++) add("first", false);
    add("third");
    add("second");
    const result = await ask([choice("first"), choice("second"), choice("third")]);
    expect(result).toMatchObject({ exit: 0, choice: "2" });
    expect(result.log).toContain("warning: No runner of first is online. Using second.");
  });

  test.each([
    [FALLBACK, 0, "fallback", "Falling back to ubuntu-24.04"],
    ["skip", 0, "none", "warning: No runner of gpu is online. The lanes that need it are skipped"],
    ["fail", 1, "none", "error: No runner of gpu is online"],
  ])("with nothing online and %o, or no answer, the lane does not queue", async (otherwise, exit, chosen, text) => {
    const { add, ask, server } = await setUp();
    expect(await ask([choice("gpu")], otherwise)).toMatchObject({
      exit,
      choice: chosen,
      log: expect.stringContaining(text),
    });
    add("gpu");
    const noSecret = await ask([choice("gpu")], otherwise, { LANEWRIGHT_RUNNERS_TOKEN: "" });
    expect(noSecret).toMatchObject({ exit, choice: chosen, log: expect.stringContaining("gets no secrets") });
    server.fault("*", { status: 503, times: 9 });
    expect(await ask([choice("gpu")], otherwise)).toMatchObject({
      exit,
      choice: chosen,
      log: expect.stringContaining("503"),
    });
  });

  test("a scale set is never judged offline", async () => {
    const { ask, server } = await setUp();
    const pool = choice("arc", { autoscaled: true });
    expect(await ask([pool], "fail")).toMatchObject({ exit: 0, choice: "1" });
    expect(server.requests).toEqual([]);
    server.fault("*", { status: 401 });
    expect(await ask([choice("gpu"), pool], "fail")).toMatchObject({ exit: 0, choice: "2" });
  });
});

test("an organization's runner counts only in its own group, and if this repository may use it", async () => {
  const { addRunner, ask, server } = await github();
  addRunner("a", ["self-hosted", "a"], { group: "private" });
  addRunner("b", ["self-hosted", "b"], { group: "gpu" });
  const choices = [choice("a"), choice("b", { group: "Default" }), choice("b", { group: "gpu" })];
  expect((await ask(choices)).choice).toBe("3");
  server.fault("GET /orgs/*", { status: 403 });
  expect((await ask(choices)).log).toContain("the token cannot see runners of the organization acme");
});

test("an agent counts only with every tag, in this cluster, and unpaused", async () => {
  const { addAgent, ask } = await buildkite();
  const wanted = [choice("gpu", { agents: { queue: "gpu", model: "h100", driver: "*" } })];
  const meta_data = ["model=h100", "driver=570"];
  const inCluster = (id) => ({
    meta_data,
    web_url: `https://buildkite.com/organizations/acme/clusters/${id}/queues/q/agents/a`,
  });
  addAgent("gpu", { meta_data: ["model=h100"] });
  addAgent("gpu", { meta_data, paused: true });
  addAgent("gpu", inCluster("theirs"));
  expect((await ask(wanted, FALLBACK, { BUILDKITE_CLUSTER_ID: "ours" })).choice).toBe("fallback");
  addAgent("gpu", inCluster("ours"));
  expect((await ask(wanted, FALLBACK, { BUILDKITE_CLUSTER_ID: "ours" })).choice).toBe("1");
});
