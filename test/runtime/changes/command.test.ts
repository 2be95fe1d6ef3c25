import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lanewright, scratch } from "../../support/cli";
import { fakeGitHub } from "../../support/fakes/github";

const [BASE, HEAD] = ["a".repeat(40), "b".repeat(40)];
const PAYLOADS = {
  push: { before: "c".repeat(40), after: HEAD },
  pull_request: {
    pull_request: { number: 1, base: { sha: BASE }, head: { sha: HEAD } },
    before: "c".repeat(40),
    after: HEAD,
  },
  merge_group: { merge_group: { base_sha: BASE, head_sha: HEAD } },
};
const docs = [{ filename: "docs/a.md" }];

test.each([
  ["a pull request elsewhere", "pull_request", { files: docs }, false],
  ["the merge queue elsewhere", "merge_group", { files: docs }, false],
  ["a push elsewhere", "push", { files: docs }, false],
  ["a change to an excluded file", "push", { files: [{ filename: "ml/README.md" }] }, false],
  ["a change inside", "merge_group", { files: [...docs, { filename: "ml/a.py" }] }, true],
  ["a file moved out", "pull_request", { files: [{ filename: "docs/a.py", previous_filename: "ml/a.py" }] }, true],
  ["more files than GitHub lists", "pull_request", { files: Array(300).fill(docs[0]) }, true],
  ["a forced push", "push", { files: docs, status: "diverged" }, true],
  ["a branch that has never passed", "push", { files: docs, passed: [] }, true],
  ["a tag", "push", { files: docs, ref: "refs/tags/v1" }, true],
  ["a reply that makes no sense", "push", { files: "none" }, true],
  ["a manual run", "workflow_dispatch", { files: docs }, true],
])("for %s the filter says %s", async (_, event, { passed = [BASE], ref = "refs/heads/main", ...reply }, expected) => {
  const github = await fakeGitHub();
  github.route("GET /repos/acme/models/actions/workflows/ci.yml/runs", ({ query }) => {
    const isAsked = ["event", "status", "branch"].map((key) => query.get(key)).join() === "push,success,main";
    return { workflow_runs: (isAsked ? passed : [HEAD]).map((head_sha) => ({ head_sha })) };
  });
  github.route(`GET /repos/acme/models/compare/${BASE}...${HEAD}`, () => ({ status: "ahead", ...reply }));
  const paths = ["ml/**", "!**.md"];
  const cwd = scratch({
    "spec.json": JSON.stringify({
      version: 1,
      filters: { ml: { push: paths, pull_request: paths, merge_group: paths } },
    }),
    "event.json": JSON.stringify(PAYLOADS[event] ?? {}),
    output: "",
  });
  const env = {
    ...github.env,
    GITHUB_ACTIONS: "true",
    GITHUB_REPOSITORY: "acme/models",
    GITHUB_REF: ref,
    GITHUB_WORKFLOW_REF: `acme/models/.github/workflows/ci.yml@${ref}`,
    GITHUB_EVENT_NAME: event,
    GITHUB_EVENT_PATH: "event.json",
    GITHUB_OUTPUT: "output",
  };
  const { exitCode } = await lanewright(["changes", "--spec", "spec.json"], { cwd, env });
  expect([exitCode, readFileSync(join(cwd, "output"), "utf8")]).toEqual([0, `ml=${expected}\n`]);
});
