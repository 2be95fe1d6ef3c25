import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { execaSync } from "execa";
import { describe, expect, test, vi } from "vitest";
import { lanewright, scratch, writeFiles } from "../support/cli";
import { dockerStandIn, isAlive } from "../support/docker-stand-in";
import { read } from "../support/files";
import { projectOf, run, startRun, TARGETS } from "./support";

describe.each(TARGETS)("for %s", (target) => {
  const on = ["--target", target];

  test("runs on uncommitted changes, stops at a failure and still cleans up", async () => {
    const root = projectOf(
      `const lanes = [lane("test", { runsOn: hosted, steps: [
        checkout({ ref: "main" }),
        lw.freeDiskSpace(),
        sh\`git clean -fdx; git reset --hard; cat model.py new.py\`.named("show"),
        sh\`printf unfinished; exit 3\`.named("test"),
        sh\`touch later\`.named("later"),
        sh\`echo tidy\`.with({ name: "tidy", when: always() }),
      ] })];`,
      { "model.py": "committed\n" },
    );
    writeFiles(root, { "model.py": "edited\n", "new.py": "untracked\n" });
    const { exitCode, log, steps, report } = await run(root, ["test", ...on]);
    expect(steps?.slice(1), log).toEqual([
      "Free disk space: skipped",
      "show: success",
      "test: failure",
      "later: skipped",
      "tidy: success",
    ]);
    expect(exitCode).toBe(1);
    expect(log).toContain("edited\nuntracked\n");
    expect(log).toContain("unfinished\n");
    expect(report.differences.join()).toContain("git reset --hard");
    expect(read(root, "model.py")).toBe("edited\n");
    expect(["later", ".lanewright", ".github"].filter((path) => existsSync(join(root, path)))).toEqual([]);
  });

  test("runs the lanes that it takes something from, or takes that from flags", async () => {
    const root = projectOf(`
      const wheel = artifact("wheel", { folder: "dist" });
      const lint = lane("lint", { runsOn: hosted, steps: [sh\`exit 1\`] });
      const name = sh\`echo "version=1.2" >> "$GITHUB_OUTPUT"\`.with({ outputs: ["version"] });
      const tag = lane("tag", { runsOn: hosted, steps: [name], outputs: { version: name.outputs.version } });
      const build = lane("build", { runsOn: hosted, matrix: { cuda: [12, 13] }, steps: ({ matrix }) =>
        [sh\`rm -rf dist; mkdir dist; touch dist/\${matrix.cuda}.whl\`, wheel.upload()] });
      const lanes = [lint, tag, build, lane("test", { runsOn: hosted, needs: [lint], steps: [
        sh\`rm -rf got\`, wheel.download({ folder: "got" }), sh\`echo has \${tag.outputs.version} $(ls got)\`] })];`);
    const whole = await run(root, ["test", ...on]);
    expect(whole.ran, whole.log).toEqual(["tag", "build", "build", "test"]);
    expect(whole.log).toContain("has 1.2 12.whl 13.whl\n");
    const flags = ["--output", "tag.version=9", "--artifact", `wheel=${scratch({ "own.whl": "" })}`];
    const alone = await run(root, ["test", ...on, ...flags]);
    expect([alone.ran, alone.exitCode], alone.log).toEqual([["test"], 0]);
    expect(alone.log).toContain("has 9 own.whl\n");
  });

  test("asks for a cell and for secrets before any step, hides them, and starts from a step", async () => {
    const root = projectOf(`
      const first = sh\`touch began; echo n=1 >> "$GITHUB_OUTPUT"\`.with({ id: "first", outputs: ["n"] });
      const lanes = [lane("test", { runsOn: hosted, matrix: { python: ["3.10", "3.12"] }, steps: ({ matrix }) =>
        [first, sh\`echo got \${matrix.python} \${secrets("HUB")} \${first.outputs.n}\`.named("use")] })];`);
    const noCell = await run(root, ["test", ...on]);
    expect([noCell.exitCode, noCell.log]).toEqual([2, expect.stringContaining("--cell python=3.10")]);
    const flags = ["test", ...on, "--cell", "python=3.10", "--from", "use"];
    const lacking = await run(root, flags);
    expect(lacking.exitCode).toBe(2);
    expect(lacking.log).toMatch(/set the environment variable HUB[^]*--step-output first\.n=VALUE/);
    const { log } = await run(root, [...flags, "--step-output", "first.n=7"], { HUB: "plain-words" });
    expect(log).toContain("got 3.10 *** 7\n");
    expect(existsSync(join(root, "began"))).toBe(false);
  });

  test("a GPU lane runs with no GPU and says so, and its image is built but not pushed", async () => {
    const docker = dockerStandIn();
    const root = projectOf(`
      const gpu = runner.gpu("h100", { vendor: "nvidia", gpus: 8, caches: { MODELS: "/mnt/no-such-cache" } });
      const built = docker.build({ context: ".", pushTo: "registry.example/train", cache: "github" });
      const login = docker.login({ username: "ci", password: secrets("REGISTRY") });
      const image = lane("image", { runsOn: hosted, steps: [login, built], outputs: { image: built.outputs.image } });
      const lanes = [image, lane("test", { runsOn: gpu, steps: [
        docker.run(image.outputs.image, sh\`echo inside\`),
        sh\`echo inside-too\`.with({ retry: { exitCodes: [75] } }),
        docker.push(image.outputs.image, "registry.example/train:latest"),
      ] })];`);
    const { exitCode, log, report } = await run(root, ["test", ...on], {
      PATH: docker.bin + delimiter + process.env.PATH,
    });
    expect(exitCode, log).toBe(0);
    expect(log).toMatch(/^inside\n[^]*^inside-too\n/m);
    expect(report.differences.join("\n")).toContain(
      "No GPU: CI gives the lane 8 NVIDIA GPUs, and this machine has none.",
    );
    const [{ flags }] = docker.calls("run");
    expect(flags.gpus).toBeUndefined();
    expect(flags.volume.join()).toContain(`${root}/.cache/lanewright/MODELS:/mnt/no-such-cache:`);
    expect([docker.registry(), docker.images(), docker.containers()]).toEqual([["python:3"], ["other:job"], ["other"]]);
  });

  test("Ctrl-C leaves no process and no container, and runs the cleanup", async () => {
    const docker = dockerStandIn();
    const root = projectOf(`const lanes = [lane("test", { runsOn: hosted, steps: [
      sh\`setsid sleep 600 & echo $! > server.pid\`,
      sh\`docker run --workdir "$PWD" -- python:3 bash -c 'echo $$ > inner.tmp; mv inner.tmp inner.pid; sleep 600'\`.named("train"),
      sh\`touch tidied\`.with({ when: always() }),
    ] })];`);
    const running = startRun(root, ["test", ...on], { PATH: docker.bin + delimiter + process.env.PATH });
    await vi.waitFor(() => read(root, "inner.pid"), { timeout: 40_000 });
    running.kill("SIGINT");
    const { exitCode, stdout } = await running;
    expect(exitCode).toBe(130);
    expect(JSON.parse(stdout).jobs[0].steps.map(({ result }) => result)).toEqual(["success", "cancelled", "success"]);
    expect(["server.pid", "inner.pid"].filter((file) => isAlive(Number(read(root, file))))).toEqual([]);
    expect(docker.containers()).toEqual(["other"]);
  });
});

test("hand-written YAML runs too: set-up actions are skipped with a notice, and other actions refused", async () => {
  const root = scratch({
    ".github/workflows/old.yml": `on: {workflow_dispatch: {inputs: {size: {required: true}}}}
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
      - {uses: actions/cache@v4, with: {path: x, key: "\${{ hashFiles('x') }}"}}
      - run: echo "size \${{ inputs.size }} $GITHUB_EVENT_NAME"
  release:
    runs-on: ubuntu-24.04
    steps: [{run: touch began}, {uses: acme/publish@v1}]
`,
  });
  const start = (...args) => lanewright(["run", "old", ...args], { cwd: root });
  expect((await start("test")).stderr).toContain("add --input size=VALUE");
  const { stdout, exitCode } = await start("test", "--input", "size=7b");
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(/^size 7b workflow_dispatch\n[^]*set-up action actions\/setup-python/),
  ]);
  const refused = await start("release");
  expect([refused.exitCode, refused.stderr]).toEqual([2, expect.stringMatching(/acme\/publish.*with act/)]);
  expect(existsSync(join(root, "began"))).toBe(false);
});

describe.each(TARGETS)("fleets and test lanes for %s", (target) => {
  const on = ["--target", target];

  test("a sharded GPU test lane gives its verdict on a machine with no GPU, and leaves the tree clean", async () => {
    const root = projectOf(
      `const lanes = [lw.testLane("kernels", { runsOn: runner.gpu("h100", { vendor: "nvidia", gpus: 8 }), shards: 2,
        gpusPerTest: 2, retries: 0, sharedFolder: "/mnt/no-such-folder", suite: { each: "tests/*.sh", run: sh\`bash\` } })];`,
      { "tests/a.sh": "true", "tests/b.sh": "true", "tests/c.sh": 'test -z "$BREAK"' },
    );
    const green = await run(root, ["kernels", ...on, "--event", "push"]);
    expect([green.exitCode, [...new Set(green.ran)]], green.log).toEqual([
      0,
      ["kernels-plan", "kernels-shards", "kernels"],
    ]);
    expect(green.report.differences.join()).toContain("this machine has none");
    expect(execaSync("git", ["status", "--porcelain"], { cwd: root }).stdout).toBe("");
    const red = await run(root, ["kernels", ...on], { BREAK: "1" });
    expect([red.exitCode, red.report.jobs.at(-1)], red.log).toMatchObject([1, { lane: "kernels", result: "failure" }]);
  });

  test("a cell of a runner matrix is named by its runner, and no on-demand machine is started", async () => {
    const root = projectOf(`
      const h100 = runner.gpu("h100", { vendor: "nvidia", gpus: 8 });
      const cloud = runner.onDemand({ vendor: "amd", gpus: 2, model: "MI300", queue: "cloud", token: secrets("RUNNERS"),
        start: [sh\`touch started\`], stop: [sh\`touch stopped\`] });
      const lanes = [lane("test", { matrix: { gpu: [h100, cloud], python: ["3.12", "3.13"] }, runsOn: ({ matrix }) => matrix.gpu,
        steps: ({ matrix }) => [sh\`echo on \${matrix.gpu.gpus} \${matrix.python}\`] })];`);
    expect((await run(root, ["test", ...on, "--cell", "python=3.13"])).log).toContain("--cell gpu=MI300");
    const one = await run(root, ["test", ...on, "--cell", "gpu=mi300", "--cell", "python=3.13"]);
    expect([one.exitCode, one.log.match(/^on .*/gm)], one.log).toEqual([0, ["on 2 3.13"]]);
    const all = await run(root, ["test", ...on, "--all-cells", "--cell", "python=3.12"]);
    expect(all.log.match(/^on .*/gm)).toEqual(["on 8 3.12", "on 2 3.12"]);
    const start = await run(root, [`${one.ran[0]}-start`, ...on]);
    expect([start.exitCode, start.log]).toEqual([2, expect.stringContaining("starts or stops a machine")]);
    expect(["started", "stopped"].filter((file) => existsSync(join(root, file)))).toEqual([]);
  });
});

test.each(TARGETS)(
  "a lane's container is started once, gets each step's variables by name, and is removed: %s",
  async (target) => {
    // It runs a command with only the variables that it is handed, as a container would.
    const bin = scratch({
      docker: `#!/bin/bash
echo "$*" >> "$CALLS"
case $1 in ps) echo the-container ;; exec)
  shift; given=(PATH=/usr/bin:/bin)
  while [[ $1 == --* ]]; do
    if [ "$1" = --workdir ]; then cd "$2"; elif [[ $2 == *=* ]]; then given+=("$2"); else given+=("$2=\${!2}"); fi
    shift 2
  done
  shift; exec env -i "\${given[@]}" "$@" ;;
esac`,
    });
    const root = projectOf(`const pod = runner.kubernetes("h100", { vendor: "nvidia", gpus: 2, image: "cuda:12" });
    const lanes = [lane("test", { runsOn: pod, steps: [sh\`git clean -fd; echo "got \${secrets("HUB")} $OUTSIDE."\`] })];`);
    writeFiles(root, { "new.py": "untracked" });
    const env = {
      PATH: bin + delimiter + process.env.PATH,
      HUB: "plain-words",
      OUTSIDE: "host",
      CALLS: join(root, "docker.log"),
    };
    const { exitCode, log } = await run(root, ["test", "--target", target], env);
    expect([exitCode, log.match(/^got.*/m)?.[0]], log).toEqual([0, "got *** ."]);
    expect(read(root, "new.py")).toBe("untracked");
    const calls = read(root, "docker.log");
    expect(calls.match(/^run .*/gm)).toEqual([expect.stringMatching(/--shm-size 16g .*-- cuda:12 /)]);
    expect(calls).not.toContain("plain-words");
    expect(calls).toMatch(/rm --force the-container\n$/);
  },
);

test("the docker shim leaves a container's own arguments alone, and turns a build's push into a load", async () => {
  const bin = scratch({ docker: '#!/bin/bash\necho "real: $*"' });
  const root =
    projectOf(`const lanes = [lane("test", { runsOn: runner.gpu("h100", { vendor: "nvidia", gpus: 1 }), steps: [sh\`
    docker run -it --gpus all -e A=b app:1 pytest --device cuda -v
    docker buildx build --push --cache-to type=registry,ref=c --cache-from type=registry,ref=c .
    docker system prune --force\`] })];`);
  const { log } = await run(root, ["test"], { PATH: bin + delimiter + process.env.PATH });
  expect(log.match(/^real: .*/gm), log).toEqual([
    expect.stringMatching(/step=\d+ -it -e A=b app:1 pytest --device cuda -v$/),
    "real: buildx build --load --cache-from type=registry,ref=c .",
  ]);
});
