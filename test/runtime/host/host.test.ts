import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { read } from "../../support/files";
import * as z from "zod/mini";
import { systemClock } from "../../../src/runtime/host/clock";
import { createHost } from "../../../src/runtime/host/host";
import { codeBlock, escapeMarkdown, inlineCode } from "../../../src/common/markdown";
import { readSpec } from "../../../src/runtime/host/read-spec";
import { scratch } from "../../support/cli";
import { fakeBuildkiteAgent } from "../../support/fakes/buildkite-agent";

function hostWith(env) {
  const lines = [];
  return { lines, host: createHost({ env, write: (line) => lines.push(line) }) };
}

function onGitHub(payload = {}, env = {}) {
  const root = scratch({ event: JSON.stringify(payload) });
  const files = { GITHUB_OUTPUT: "output", GITHUB_STEP_SUMMARY: "summary", GITHUB_EVENT_PATH: "event" };
  const paths = Object.fromEntries(Object.entries(files).map(([name, file]) => [name, join(root, file)]));
  return {
    ...hostWith({ GITHUB_ACTIONS: "true", ...paths, ...env }),
    read: (file) => read(root, file),
  };
}

test("an output of several lines cannot set another output", async () => {
  const { host, read } = onGitHub();
  await host.output("one", "a=b");
  await host.output("two", "x\nadmin=true");
  expect(read("output")).toMatch(/^one=a=b\ntwo<<(\S+)\nx\nadmin=true\n\1\n$/);
});

test("text in GitHub's log and annotations is never taken for a command", async () => {
  const { host, lines } = onGitHub();
  host.log("title\n  ::error::x ##[error]y");
  await host.annotate("warning", "50%\n::error::x", { title: "a: b,c", file: "p.yaml", line: 3 });
  expect(lines).toEqual([
    "title\n  : :error::x ## [error]y",
    "\n::warning title=a%3A b%2Cc,file=p.yaml,line=3::50%25%0A::error::x",
  ]);
});

test("a summary is cut to the size that GitHub accepts", async () => {
  const { host, read } = onGitHub();
  for (let part = 0; part < 3; part++) await host.summary("é row\n".repeat(100_000));
  expect(Buffer.byteLength(read("summary"))).toBeLessThanOrEqual(1024 * 1024);
  expect(read("summary")).toContain("é row\n\n(Cut short");
});

test("a masked secret is hidden on every platform", async () => {
  const agent = fakeBuildkiteAgent();
  const shown = [];
  for (const env of [{ GITHUB_ACTIONS: "true" }, agent.env, {}]) {
    const { host, lines } = hostWith(env);
    await host.mask("hunter2\n");
    host.log("it is hunter2");
    shown.push(lines);
  }
  expect(shown).toEqual([["\n::add-mask::hunter2", "it is ***"], ["it is ***"], ["it is ***"]]);
  expect(agent.calls()).toEqual([{ args: ["redactor", "add"], input: "hunter2" }]);
});

test("on Buildkite an output is prefixed meta-data, unless GITHUB_OUTPUT is set", async () => {
  const agent = fakeBuildkiteAgent();
  const { host } = hostWith({ ...agent.env, LANEWRIGHT_OUTPUT_PREFIX: "plan." });
  await host.output("matrix", "[1]");
  await host.output("blank", "");
  await expect(host.output("big", "x".repeat(200_000))).rejects.toThrow("Use an artifact");
  const file = join(scratch(), "output");
  await hostWith({ ...agent.env, GITHUB_OUTPUT: file }).host.output("other", "2");
  expect(agent.metaData()).toEqual({ "plan.matrix": "[1]" });
  expect(readFileSync(file, "utf8")).toBe("other=2\n");
});

test("on Buildkite a lost annotation goes to the log, and a lost output fails", async () => {
  const agent = fakeBuildkiteAgent();
  await hostWith(agent.env).host.annotate("notice", "<b>");
  expect(agent.annotations()).toEqual(["\\<b\\>\n\n"]);
  const { host, lines } = hostWith({ ...agent.env, FAKE_AGENT_FAILS: "annotate" });
  await host.summary("# Results");
  expect(lines.join()).toContain("# Results");
  await expect(hostWith({ ...agent.env, FAKE_AGENT_FAILS: "meta-data" }).host.output("a", "b")).rejects.toThrow(
    "injected",
  );
});

test("both platforms describe a pull request alike", () => {
  const pull = { number: 7, base: { ref: "main" }, head: { sha: "abc" }, labels: [{ name: "a" }, { name: "b c" }] };
  const github = onGitHub(
    { pull_request: pull },
    { GITHUB_REPOSITORY: "acme/x.js", GITHUB_EVENT_NAME: "pull_request", GITHUB_RUN_ATTEMPT: "2" },
  );
  const buildkite = hostWith({
    BUILDKITE: "true",
    BUILDKITE_REPO: "git@github.com:acme/x.js.git",
    BUILDKITE_RETRY_COUNT: "1",
    BUILDKITE_COMMIT: "abc",
    BUILDKITE_PULL_REQUEST: "7",
    BUILDKITE_PULL_REQUEST_BASE_BRANCH: "main",
    BUILDKITE_PULL_REQUEST_LABELS: "a,b c",
  });
  const pullRequest = { number: 7, baseBranch: "main", headCommit: "abc", labels: ["a", "b c"] };
  for (const { host } of [github, buildkite]) {
    expect(host.run).toMatchObject({ repository: "acme/x.js", event: "pull_request", attempt: 2, pullRequest });
  }
  const push = hostWith({ BUILDKITE: "true", BUILDKITE_PULL_REQUEST: "false", BUILDKITE_SOURCE: "webhook" });
  expect(push.host.run).toMatchObject({ event: "push", pullRequest: undefined });
});

test("a spec's faults are named with their place", () => {
  const schema = z.strictObject({ version: z.literal(1), legs: z.array(z.string()) });
  const root = scratch({
    good: '\uFEFF{"//":"Generated","version":1,"legs":[]}',
    bad: '{"version":2,"legs":[3]}',
    broken: "{",
  });
  expect(readSpec(join(root, "good"), schema)).toEqual({ version: 1, legs: [] });
  expect(() => readSpec(join(root, "bad"), schema)).toThrow(/version: .*expected 1\n {2}legs\[0\]: .*expected string/);
  expect(() => readSpec(join(root, "broken"), schema)).toThrow("it is not JSON");
  expect(() => readSpec(join(root, "absent"), schema)).toThrow("no such file");
  expect(() => readSpec(undefined, schema)).toThrow("--spec FILE is required");
});

test("users' text stays text in Markdown", () => {
  expect(escapeMarkdown("- a|b\n<i>[x](y) @team")).toBe("\\- a\\|b \\<i\\>\\[x\\](y) @&#8203;team");
  expect(inlineCode("a`b|c", { inTable: true })).toBe("`` a`b\\|c ``");
  expect(codeBlock("```\nx")).toBe("````\n```\nx\n````");
});

test("an aborted sleep ends at once, however long it was to be", async () => {
  await expect(systemClock.sleep(2 ** 40, AbortSignal.timeout(5))).resolves.toBeUndefined();
});
