import { allGreen, pipeline, pr, pullRequest } from "lanewright";
import { describe, expect, test } from "vitest";
import { act } from "../support/act";
import { relayed, tested, withCommitRuns } from "../support/fakes/commit-runs";
import { fakeGitHub } from "../support/fakes/github";
import { simpleLane } from "../support/one-lane";
import { projectWith, retryWorkflowIn } from "../support/project";

const ciWith = (more = []) =>
  pipeline("ci", {
    on: [pullRequest()],
    lanes: [simpleLane("gpu", { when: pr.hasLabel("gpu") }), ...more, allGreen()],
  });

describe.each([
  ["a job of its own", []],
  ["the job that looks at changed paths", [simpleLane("kernels", { paths: ["csrc/**"] })]],
])("through %s", (_, more) => {
  test.each(["success", "failure"])("after an unrelated label, the check repeats the tests' %s", async (conclusion) => {
    const github = await fakeGitHub({ token: "fake-token" });
    withCommitRuns(github, [tested(conclusion), relayed(null)]);
    const { jobs, log } = await act(projectWith(ciWith(more)), "pull_request", {
      workflow: "ci.yml",
      payload: { action: "labeled", label: { name: "docs" }, pull_request: { number: 7, labels: [{ name: "gpu" }] } },
      env: { GITHUB_API_URL: github.url, GITHUB_RUN_ID: "2" },
    });
    const results = [jobs.gpu?.result, jobs.kernels?.result, jobs["all-green"].result];
    expect(results, log).toEqual([undefined, undefined, conclusion]);
    expect(log).toMatch(/runs\/1 \(#7\)[^]*Pull request 7/);
  });
});

test("a re-run that passes starts the label's run again", async () => {
  const github = await fakeGitHub({ token: "fake-token" });
  const mended = { ...tested("success"), updated_at: "2027-01-01T00:00:00Z" };
  const { runs, restarted } = withCommitRuns(github, [mended, relayed("failure")]);
  const root = projectWith(ciWith());
  const { log } = await act(root, "workflow_run", {
    workflow: retryWorkflowIn(root),
    payload: { action: "completed", workflow_run: runs[0] },
    env: { GITHUB_API_URL: github.url },
  });
  expect(restarted, log).toEqual([2]);
});
