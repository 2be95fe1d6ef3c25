import { expect, test } from "vitest";
import { projectUnderReview, REVIEW_SENTENCE } from "../../analysis/review-project";
import { act } from "../../support/act";

test.each([
  [true, "success"],
  [false, "failure"],
])(
  "under act the review lane writes the diff to the summary (synthesized: %s) and ends in %s",
  async (synthesized, result) => {
    const { jobs, log } = await act(await projectUnderReview({ synthesized }), "pull_request", {
      workflow: "review.yml",
    });
    expect(jobs["pipeline-review"].result, log).toBe(result);
    expect(log.slice(log.indexOf("Summary - "))).toContain(REVIEW_SENTENCE);
  },
);
