import { pipeline, pipelineReview, pullRequest, push } from "lanewright";
import { render } from "lanewright/testing";
import { expect, test } from "vitest";
import { runBuild } from "../support/buildkite-build";
import { projectUnderReview, REVIEW_SENTENCE } from "./review-project";
import { found } from "./support";

test("on Buildkite the review lane annotates the build with the diff, and fails on drift", async () => {
  const build = await runBuild(await projectUnderReview({ synthesized: false }), ".buildkite/review.yml", {
    branch: "topic",
    pullRequest: {},
  });
  expect(build.annotations, build.log).toContain(REVIEW_SENTENCE);
  expect(build.failed).toEqual(["pipeline-review"]);
  expect(build.log).toContain("1 generated file is out of date");
});

test("by default it installs with npm, and passes the checks itself", () => {
  const review = pipeline("review", {
    on: [pullRequest(), push()],
    lanes: [pipelineReview()],
    targets: ["github", "buildkite"],
  });
  expect(render(review)).toMatch(/setup-node[^]*npm ci[^]*lanewright diff[^]*synth --check[^]*--format github/);
  expect(found(review.model)).toEqual([]);
  expect(() => pipelineReview({ instal: [] })).toThrow('"install"');
});
