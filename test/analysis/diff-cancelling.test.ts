import { lane, pipeline, pullRequest, push, runner, sh, supersede } from "lanewright";
import { render } from "lanewright/testing";
import { expect, test } from "vitest";
import { changesBetween } from "../../src/analysis/diff/diff";
import { read, workflow, x } from "./support";

const ON = { push: { branches: ["main", "v0.*"] }, pull_request: null };
const byRef = (cancels) => ({ group: `ci-${x("github.ref")}`, "cancel-in-progress": cancels });
const SPARES_MAIN = byRef(x("github.ref != 'refs/heads/main'"));

/** The sentences on cancelling and waiting, the risky ones with a "!". */
const effects = (before, after) =>
  changesBetween(before, after)
    .filter(({ text }) => /^The (pipeline|concurrency group) /.test(text))
    .map(({ text, isRisky }) => (isRisky ? `! ${text}` : text));

test.each([
  [undefined, ["! The pipeline now cancels a run on `main` when a newer one starts."]],
  [["main"], ["The pipeline still lets a run on `main` finish, and no longer keeps a newer one waiting."]],
])("a group that spares main becomes supersede() with except: %j", (except, sentences) => {
  const ci = pipeline("ci", {
    on: [push(ON.push), pullRequest()],
    concurrency: supersede({ except }),
    lanes: [lane("test", { runsOn: runner.hosted("ubuntu-24.04"), steps: [sh`make`] })],
  });
  expect(effects(workflow(ON, undefined, { concurrency: SPARES_MAIN }), read(render(ci, "github")))).toEqual([
    ...sentences,
    "The pipeline now cancels a pull request's run when the pull request is closed.",
  ]);
});

test.each([
  [ON, byRef(true), SPARES_MAIN, ["The pipeline no longer cancels a run on `main` when a newer one starts."]],
  [ON, byRef(true), { ...byRef(true), group: `tests-${x("github.ref")}` }, []],
  [
    "push",
    SPARES_MAIN,
    byRef(x("github.ref != 'refs/heads/main' || vars.HURRY")),
    ["! The pipeline may now cancel a run on `main` when a newer one starts."],
  ],
  [
    "push",
    undefined,
    byRef(false),
    ["The pipeline now keeps a newer run waiting behind a run on the default branch and a run on any other branch."],
  ],
  [
    { push: { branches: ["main"] }, schedule: [{ cron: "0 3 * * *" }] },
    { ...byRef(true), group: x("github.event_name") },
    byRef(true),
    [
      "! The pipeline now cancels a run on `main` when a scheduled run starts.",
      "! The pipeline now cancels a scheduled run when a run on `main` starts.",
    ],
  ],
])("on %j, %j to %j", (on, before, after, sentences) => {
  const [old, next] = [before, after].map((concurrency) => workflow(on, undefined, { concurrency }));
  expect(effects(old, next)).toEqual(sentences);
});

test("a job's own group counts only in the runs that have the job", () => {
  const job = (concurrency) => ({ a: { if: "github.ref == 'refs/heads/main'", concurrency } });
  expect(effects(workflow(ON, job(undefined)), workflow(ON, job(byRef(true))))).toEqual([
    "! The concurrency group of `a` now cancels a run on `main` when a newer one starts.",
  ]);
});

test.each([
  ["release", undefined, x("github.ref"), []],
  [{ push: { tags: ["v*"] } }, undefined, "one", ["! The pipeline now cancels a tag's run when a newer one starts."]],
  [
    "pull_request_target",
    x("github.event.pull_request.number"),
    x("github.ref"),
    [expect.stringMatching(/^! The pipeline now cancels a pull request's run.* when another pull request's run/)],
  ],
])("on %j, the group %s becomes %s", (on, before, after, sentences) => {
  const grouped = (group) => workflow(on, undefined, { concurrency: group && { group, "cancel-in-progress": true } });
  expect(effects(grouped(before), grouped(after))).toEqual(sentences);
});
