import { expect, test } from "vitest";
import { changedFiles } from "../../../src/runtime/changes/files";
import { cloneWithOrigin } from "../../support/git";

const pullRequest = { BUILDKITE_PULL_REQUEST_BASE_BRANCH: "main" };

test("a pull request changes the files of all its commits, and none of its base's", async () => {
  const { origin, clone } = cloneWithOrigin({ "old.py": "a long enough text" });
  clone.commit({ 'é "x"\n.py': "1" });
  origin.commit({ "merged.py": "1" });
  // Merged without updating origin/main, as on an agent.
  clone.git("pull", "-q", "--no-rebase", "--no-edit", origin.path, "main");
  origin.commit({ "later.py": "1" });
  clone.git("mv", "old.py", "new.py");
  clone.commit();
  expect((await changedFiles(pullRequest, clone.path)).files).toEqual(["new.py", "old.py", 'é "x"\n.py']);
});

test("a branch is compared with the default branch, unless the build names a base", async () => {
  const { clone } = cloneWithOrigin({ a: "1" });
  const first = clone.commit({ b: "1" });
  clone.commit({ c: "1" });
  const env = { BUILDKITE_BRANCH: "topic", BUILDKITE_PIPELINE_DEFAULT_BRANCH: "main" };
  expect((await changedFiles(env, clone.path)).files).toEqual(["b", "c"]);
  expect((await changedFiles({ ...env, BUILDKITE_GIT_DIFF_BASE: first }, clone.path)).files).toEqual(["c"]);
  expect((await changedFiles({ ...env, BUILDKITE_MERGE_QUEUE_BASE_COMMIT: first }, clone.path)).files).toEqual(["c"]);
});

test("the changes are unknown wherever a diff could miss some", async () => {
  const { clone } = cloneWithOrigin({ a: "1" });
  const reason = async (env) => (await changedFiles(env, clone.path)).reason;
  const main = { BUILDKITE_PIPELINE_DEFAULT_BRANCH: "main" };
  expect(await reason({})).toMatch("no base");
  expect(await reason({ ...main, BUILDKITE_BRANCH: "main" })).toMatch("where a push to main began");
  expect(await reason({ ...main, BUILDKITE_TAG: "v1" })).toMatch("a tag");
  expect(await reason(pullRequest)).toMatch("already part of main");
  expect(await reason({ BUILDKITE_PULL_REQUEST_BASE_BRANCH: "gone" })).toMatch("could not compare with gone");
  expect(await reason({ BUILDKITE_GIT_DIFF_BASE: "--all" })).toMatch("could not compare");
  clone.git("checkout", "-q", "--orphan", "unrelated");
  clone.commit({ b: "1" });
  expect(await reason(pullRequest)).toMatch("no common commit");
});
