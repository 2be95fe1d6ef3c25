import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PINNED_ACTIONS } from "../../src/model/actions";
import { typeErrors } from "../support/user-repository";
import { actionYml, pipelineWith, projectAndHub } from "./hub";

const GREET = 'action("acme/greet-action@v1")';
const [CHECKOUT, CHECKOUT_TAG] = PINNED_ACTIONS["actions/checkout"];
const passes = async (run) => {
  const result = await run;
  expect(result.exitCode, result.stderr).toBe(0);
  return result;
};

test("an action is remarked on, pinned, kept offline, and moved only by --update", async () => {
  const project = projectAndHub(pipelineWith(`${GREET}, action("acme/greet-action/sub@main")`));
  const files = { "action.yml": actionYml("who"), "sub/action.yaml": actionYml() };
  const first = project.release("acme/greet-action", ["v1", "v1.9.0"], files);
  expect((await passes(project.offline("synth"))).stderr).toMatch(/ci\/ci.ts:4:\d+: warning: .*@v1 is not pinned/);

  await passes(project.run("pin"));
  expect(project.uses()).toEqual([`acme/greet-action@${first} # v1.9.0`, `acme/greet-action/sub@${first} # main`]);
  expect(project.lock()).toEqual({
    version: 1,
    actions: {
      "acme/greet-action/sub@main": { commit: first, tag: "main", export: "greetSub" },
      "acme/greet-action@v1": { commit: first, tag: "v1.9.0", export: "acmeGreet" },
    },
  });
  expect((await passes(project.offline("synth", "--check"))).stderr).toBe("Every file is up to date.");

  const second = project.release("acme/greet-action", ["v1", "v1.10.0"]);
  const third = project.release("acme/greet-action", ["v2.0.0", "v2.1.0-rc1"]);
  expect((await passes(project.offline("pin"))).stderr).toBe("No pin has changed.");
  expect((await passes(project.run("pin", "--update"))).stdout).toMatch(/moved .*@v1: v1.9.0 .* -> v1.10.0/);
  expect(project.uses()).toEqual([`acme/greet-action@${second} # v1.10.0`, `acme/greet-action/sub@${third} # main`]);
  await passes(project.run("pin", "--update", "acme/greet-action@v2"));
  expect(project.uses()[0]).toBe(`acme/greet-action@${third} # v2.0.0`);
});

test("a change of the lock alone gets past synth's cache", async () => {
  const project = projectAndHub(pipelineWith("checkout()"));
  await passes(project.offline("pin"));
  project.write({ "lanewright.lock.json": project.read("lanewright.lock.json").replace(CHECKOUT, "b".repeat(40)) });
  await passes(project.offline("synth"));
  expect(project.uses()).toEqual([`actions/checkout@${"b".repeat(40)} # ${CHECKOUT_TAG}`]);
});

test("a bump of a built-in step's action stops synth, and --from-yaml takes it, for lowering's steps too", async () => {
  const project = projectAndHub(pipelineWith("checkout()", { options: "cost: true," }));
  await passes(project.offline("synth"));
  const commit = project.release("actions/checkout", ["v90.0.0"]);
  project.bump(`${CHECKOUT} # ${CHECKOUT_TAG}`, `${commit} # v90.0.0`);
  const bumped = project.read();
  expect(await project.offline("synth")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/ci.yml:\d+:1: error: actions\/checkout was moved to v90.0.0.*pin --from-yaml/),
  });
  expect(await project.offline("pin")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("--from-yaml") });
  await passes(project.offline("pin", "--from-yaml"));
  await passes(project.offline("synth", "--check"));
  expect(project.read()).toBe(bumped);

  const next = project.release("actions/checkout", ["v90.1.0"]);
  project.release("actions/checkout", ["v91.0.0"]);
  await passes(project.run("pin", "--update"));
  expect(project.uses().filter((uses) => uses.includes("@"))).toEqual(
    Array(2).fill(`actions/checkout@${next} # v90.1.0`),
  );
});

test("a bump of one of two unpinned versions goes to that one, and a change in the TypeScript is no bump", async () => {
  const project = projectAndHub(pipelineWith(`${GREET}, action("acme/greet-action@v0")`));
  const [one, , three] = ["v1", "v2", "v3"].map((tag) => project.release("acme/greet-action", [tag]));
  await passes(project.offline("synth"));
  project.write({ "ci/ci.ts": pipelineWith(`${GREET}, action("acme/greet-action@v2")`) });
  await passes(project.offline("synth"));
  project.bump("@v2", "@v3");
  await passes(project.run("pin", "--from-yaml"));
  expect(project.uses()).toEqual([`acme/greet-action@${one} # v1`, `acme/greet-action@${three} # v3`]);
});

test("a bump to a version that the file has already is seen too", async () => {
  const project = projectAndHub(pipelineWith(`${GREET}, action("acme/greet-action@v2")`));
  const [, two] = ["v1", "v2"].map((tag) => project.release("acme/greet-action", [tag]));
  await passes(project.offline("synth"));
  project.bump("@v1", "@v2");
  expect((await project.offline("synth")).stderr).toContain("acme/greet-action was moved to v2");
  await passes(project.run("pin", "--from-yaml"));
  expect(project.uses()).toEqual(Array(2).fill(`acme/greet-action@${two} # v2`));
});

test("an imported pipeline keeps its references until the user pins it, and its pins after a rename", async () => {
  const project = projectAndHub(pipelineWith(GREET));
  const commit = project.release("acme/greet-action", ["v1", "v1.2.0"]);
  await passes(project.run("pin"));
  const [path, comments] = [".github/workflows/old.yml", ["v1 keep me", "2 tries", "64-bit", "tag=v1.0.0"]];
  const steps = comments.map((comment) => `      - uses: acme/greet-action@v1 # ${comment}\n`).join("");
  const uses = () => project.read(path).match(/(?<=uses: ).*/g);
  project.write({ [path]: `on: push\njobs:\n  a:\n    runs-on: ubuntu-24.04\n    steps:\n${steps}` });
  await passes(project.offline("import"));
  expect((await passes(project.offline("synth"))).stderr).not.toContain("warning");
  expect(uses()).toEqual(comments.map((comment) => `acme/greet-action@v1 # ${comment}`));

  await passes(project.offline("pin"));
  project.write({
    "ci/old.ts": project.read("ci/old.ts").replace('"old", {', `"new", { files: { github: "${path}" },`),
  });
  await passes(project.offline("synth"));
  expect(uses()).toEqual(
    [" # keep me", " # 2 tries", " # 64-bit", ""].map((rest) => `acme/greet-action@${commit} # v1.2.0${rest}`),
  );
});

test("pin takes an action without a version, a bare Dockerfile, and a local path with a last slash", async () => {
  const files = { "tools/box/Dockerfile": "FROM scratch\n", "tools/set-up/action.yml": actionYml() };
  const project = projectAndHub(pipelineWith('action("./tools/set-up"), action("./tools/set-up/")'), files);
  project.release("acme/greet-action", ["v1", "v2", "v2.1.0", "v3.0.0-rc1"]);
  project.release("acme/exact", ["v1.4.0"]);
  await passes(project.run("pin", "acme/greet-action", "acme/exact", "./tools/box/"));
  expect(Object.keys(project.lock().actions)).toEqual([
    "./tools/box",
    "./tools/set-up",
    "acme/exact@v1.4.0",
    "acme/greet-action@v2",
  ]);
});

test("actions and workflows, remote and local, get types, which come back when their file is lost", async () => {
  const workflow = `on:
  workflow_call:
    inputs: { gpus: { type: number, required: true }, fast: { type: boolean, required: true, default: false } }
    secrets: { token: { required: true } }
    outputs: { url: { value: x } }`;
  const project = projectAndHub(pipelineWith("sh`true`"), {
    ".github/actions/set-up/action.yml": "\uFEFFinputs:\r\n  level:\r\n    required: True\r\n",
    ".github/workflows/lint.yml": "on: [push, workflow_call]",
  });
  const commit = project.release("acme/shared", ["v1"], {
    "action.yml":
      'description: "*/ throw 1 /* @deprecated"\ninputs: { who: { deprecationMessage: No }, "a\\"b": }\noutputs: { said: }',
    ".github/workflows/deploy.yml": workflow,
  });
  const references = ["acme/shared@v1", "acme/shared/.github/workflows/deploy.yml@v1"];
  await passes(project.run("pin", ...references, "./.github/actions/set-up", "./.github/workflows/lint.yml"));
  const head =
    'import { acmeShared, lintWorkflow, setUp, sharedDeployWorkflow } from "./actions";\nconst said = acmeShared();';
  const good = pipelineWith("said, setUp({ level: said.outputs.said })", {
    head,
    lanes:
      'lintWorkflow("lint"), sharedDeployWorkflow("deploy", { with: { gpus: 2 }, secrets: { token: secrets("T") } })',
  });
  const mistakes = [
    "acmeShared({ whom: 1 })",
    "setUp()",
    "said.outputs.sad",
    'sharedDeployWorkflow("a", { with: { gpus: "2" } })',
    'sharedDeployWorkflow("a", { with: {} })',
    'sharedDeployWorkflow("a").outputs.uri',
  ];
  project.write({ "ci/ci.ts": good, "ci/bad.ts": `${head}\n${mistakes.join(";\n")}` });
  const errors = await typeErrors(project.root, ["ci/ci.ts", "ci/bad.ts"]);
  expect(
    errors.map(({ file, line }) => `${file}:${line}`),
    errors[0]?.message,
  ).toEqual(mistakes.map((_, place) => `ci/bad.ts:${place + 3}`));

  const types = project.read("ci/actions.ts");
  rmSync(join(project.root, "ci/actions.ts"));
  await passes(project.offline("pin"));
  expect(project.read("ci/actions.ts")).toBe(types);
  expect(project.uses()).toContain(`acme/shared/.github/workflows/deploy.yml@${commit} # v1`);
  project.write({ "ci/ci.ts": good.replace("gpus: 2", "gpu: 2") });
  expect((await project.offline("synth")).stderr).toContain('has no input "gpu". Did you mean "gpus"?');
  project.write({ "ci/ci.ts": pipelineWith("sh`true`") });
  await passes(project.offline("pin", "--prune"));
  expect(project.lock().actions).toEqual({});
});

test("every reference that cannot be resolved is named, and nothing is written", async () => {
  const project = projectAndHub(pipelineWith(`${GREET}, action("acme/gone@v1"), action("acme/greet-action@v7")`));
  project.release("acme/greet-action", ["v1", "v1.0.0"]);
  const { exitCode, stderr } = await project.run("pin");
  expect(exitCode).toBe(2);
  expect(stderr).toContain('acme/greet-action has no tag or branch "v7". Did you mean "v1.0.0"?');
  expect(stderr).toContain("git cannot read acme/gone");
  expect([readdirSync(join(project.root, "ci")), existsSync(join(project.root, "lanewright.lock.json"))]).toEqual([
    ["ci.ts"],
    false,
  ]);
});

test("the user's own ci/actions.ts is never replaced", async () => {
  const project = projectAndHub(pipelineWith(GREET), { "ci/actions.ts": "export {};" });
  project.release("acme/greet-action", ["v1"]);
  expect(await project.run("pin")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("your own file") });
  expect(project.read("ci/actions.ts")).toBe("export {};");
});
