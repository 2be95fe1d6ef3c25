import { expect, test } from "vitest";
import { ONLY_SAYS_SO, TRAINS, workstationProject } from "../../pipelines/workstation";
import { gateGitHub } from "../../runtime/gate/support/github";
import { act, pullRequestEvent, results } from "../../support/act";
import { scratch } from "../../support/cli";

async function play(event, { root, base, head }, more = {}) {
  const github = await gateGitHub();
  github.world.head = head;
  const run = await act(root, event, {
    payload: event === "pull_request" ? pullRequestEvent({ action: "synchronize", base, head }) : more,
    labels: ["workstation"],
    secrets: { GITHUB_TOKEN: github.token },
    env: { GITHUB_API_URL: github.url, XDG_STATE_HOME: scratch() },
  });
  return {
    exitCode: run.exitCode,
    log: run.log,
    lanes: results(run),
    statuses: github.states(),
    comments: github.world.comments.map(({ body }) => body),
  };
}

test("a version bump runs every leg, and the gate is green", async () => {
  expect(await play("pull_request", workstationProject(TRAINS))).toMatchObject({
    exitCode: 0,
    lanes: { resolve: "success", build: "success", run: "success", close: "success" },
    statuses: {
      "workstation-gate": "success",
      "workstation-gate/smoke": "success",
      "workstation-gate/train": "success",
    },
    comments: [expect.stringContaining("Passed: 2 of 2 legs passed. Scope full: version 1.4.0 to 1.5.0")],
  });
});

test("a leg that exits 0 without a result fails the gate", async () => {
  expect(await play("pull_request", workstationProject(ONLY_SAYS_SO))).toMatchObject({
    exitCode: 1,
    lanes: { run: "failure", close: "success" },
    statuses: {
      "workstation-gate": "failure",
      "workstation-gate/smoke": "success",
      "workstation-gate/train": "failure",
    },
    comments: [expect.stringMatching(/\| train \| failed \| presence \| wrote no result at .*result\.json \|/)],
  });
});

test("any other change passes without the self-hosted runner", async () => {
  const { lanes, statuses } = await play("pull_request", workstationProject(TRAINS, { "README.md": "" }));
  expect([lanes, statuses]).toEqual([{ resolve: "success", close: "success" }, { "workstation-gate": "success" }]);
});

test("a failed build claims no GPU, and the gate's status is still posted", async () => {
  const project = workstationProject(TRAINS);
  project.git("rm", "--quiet", "tools/train.sh");
  const { lanes, statuses } = await play("pull_request", project);
  expect([lanes, statuses]).toEqual([
    { resolve: "success", build: "failure", close: "success" },
    { "workstation-gate": "error" },
  ]);
});

test("a manual run takes a subset, and a schedule only sweeps", async () => {
  const project = workstationProject(ONLY_SAYS_SO);
  const { statuses } = await play("workflow_dispatch", project, { inputs: { legs: "smoke" } });
  expect(statuses).toEqual({ "workstation-gate (subset)": "success", "workstation-gate/smoke": "success" });
  expect((await play("schedule", project)).lanes).toEqual({ sweep: "success" });
});
