import { allGreen, lane, pipeline, pr, pullRequest, runner, sh, supersede } from "lanewright";
import { expect, test } from "vitest";
import { report } from "./diff-support";

const ci = ({ paths, concurrency, when }) =>
  pipeline("ci", {
    on: [pullRequest({ paths })],
    concurrency,
    lanes: [lane("test", { runsOn: runner.hosted("ubuntu-24.04"), when, steps: [sh`pytest`] }), allGreen()],
  });

const filtered = { paths: ["src/**"] };
const superseding = { concurrency: supersede() };
const both = { ...filtered, ...superseding };

test.each([
  [
    "supersede() comes",
    filtered,
    both,
    ["`changes` now runs just to relay an earlier verdict on a pull request that is closed."],
  ],
  [
    "supersede() goes",
    both,
    filtered,
    ["`changes` no longer relays an earlier verdict on a pull request that is closed."],
  ],
  [
    "a path filter comes",
    superseding,
    both,
    [
      "`changes` is new. It runs on every pull request; it runs just to relay an earlier verdict on a pull request that is closed.",
      "`all-green-relay` is removed, and `changes` relays the verdict in its place.",
    ],
  ],
  [
    "a lane asks for a label",
    both,
    { ...both, when: pr.hasLabel("gpu") },
    [
      "`changes` now runs on adding the label `gpu`.",
      "`changes` now runs just to relay an earlier verdict on adding any other label.",
    ],
  ],
])("relaying a verdict is told from looking at paths when %s", (_, before, after, sentences) => {
  expect(report([ci(before)], [ci(after)]).match(/(?<=^- )`(changes|all-green-relay)` .*/gm)).toEqual(sentences);
});
