import { lane, pipeline, push, runner, sh } from "lanewright";
import { render } from "lanewright/testing";
import { expect, test } from "vitest";

const runsOn = runner.hosted("ubuntu-24.04");
const yamlOf = (...lanes) => render(pipeline("a", { on: [push()], lanes }), "github");

test("a lane can be spread, and its methods passed on", () => {
  const build = lane("build", { runsOn, steps: [sh`make`] });
  expect(yamlOf({ ...build, owner: "me" })).toBe(yamlOf(build));
  expect(yamlOf(...[{ timeout: "5m" }].map(build.with))).toContain("timeout-minutes: 5");
});

test("a script is the same whether or not it keeps a step's outputs in a variable", () => {
  const step = sh`make`.with({ outputs: ["tag"] });
  const { outputs } = step;
  const yamlWith = (script) => yamlOf(lane("build", { runsOn, steps: [step, script] }));
  expect(yamlWith(sh`echo ${outputs.tag} ${outputs.tag}`)).toBe(
    yamlWith(sh`echo ${step.outputs.tag} ${step.outputs.tag}`),
  );
});

test("a lane in place of options is named as the mistake", () => {
  const build = lane("build", { runsOn, steps: [sh`make`] });
  expect(() => lane("copy", { ...build, timeout: "5m" })).toThrow("A lane cannot be another lane's options.");
});
