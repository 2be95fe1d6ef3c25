import {
  allGreen,
  capture,
  checkout,
  lane,
  manual,
  matrixFrom,
  pipeline,
  pr,
  pullRequest,
  runner,
  sh,
  supersede,
  vars,
} from "lanewright";

const hosted = runner.hosted("ubuntu-24.04", { queue: "hosted" });
const fleet = runner.selfHosted("fleet");

const version = capture("version", sh`cat VERSION`);
const cells = capture(
  "cells",
  sh`echo "${'[{"model":"small","size":{"gb":1}},{"model":"it\'s $(big)","size":{"gb":80}}]'}"`,
);
const plan = lane("plan", {
  runsOn: fleet.orElse(hosted, { when: vars("FLEET_ONLINE").is("false") }),
  steps: [checkout(), version, cells, sh`echo "title: ${pr.title}"`],
  outputs: { version: version.outputs.version, cells: cells.outputs.cells },
});

const listed = lane("listed", {
  runsOn: hosted,
  matrix: { python: ["3.10", "3.12"], torch: ["2.12", "2.13"], exclude: [{ python: "3.10", torch: "2.13" }] },
  steps: ({ matrix }) => [sh`echo "test ${plan.outputs.version} on ${matrix.python} with ${matrix.torch}"`],
});

const computed = lane("computed", {
  runsOn: hosted,
  matrix: matrixFrom(plan.outputs.cells, { model: String, size: Object }),
  steps: ({ matrix }) => [
    sh`echo "bench ${matrix.model} in ${matrix.size.get("gb")}"`,
    sh`test ${vars("BREAK")} != ${matrix.model}`,
  ],
});

const release = lane("release", {
  runsOn: hosted,
  when: plan.outputs.version.startsWith("2."),
  steps: [sh`echo released`],
});
const announce = lane("announce", { runsOn: hosted, needs: [release], steps: [sh`echo announced`] });

/** Outputs, both kinds of matrix, a fallback and a skip: run for real on both targets. */
export const sample = pipeline("sample", {
  on: [pullRequest(), manual()],
  concurrency: supersede(),
  lanes: [plan, listed, computed, release, announce, allGreen()],
  targets: ["github", "buildkite"],
});

export const HOSTILE_TITLE = `"; touch owned; echo $(id) \`id\` 'x' $HOME \\`;
export const SAMPLE_LINES = {
  listed: ["test 1.4.0 on 3.10 with 2.12", "test 1.4.0 on 3.12 with 2.12", "test 1.4.0 on 3.12 with 2.13"],
  computed: ["bench it's $(big) in 80", "bench small in 1"],
};
