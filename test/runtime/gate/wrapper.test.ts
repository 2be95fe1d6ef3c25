import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { gateSpec } from "../../../src/runtime/gate/spec";
import { requestFor, unitsOf } from "../../../src/runtime/gate/units";
import { readRecord } from "../../../src/runtime/gate/wrapper/record";
import { wrapper } from "../../../src/runtime/gate/wrapper/source";
import { scratch } from "../../support/cli";
import { read } from "../../support/files";
import { cleanResult, commandLines, eventually, leg, writeResult } from "./support/gate";

/** The script of one shared host, to start as a scheduler would. `files` go in its folder, whose bin/ leads PATH. */
function hostOf(legs, { host = {}, files = {}, env = {}, ...more } = {}) {
  const root = scratch(files);
  const onHost = Object.fromEntries(Object.entries(legs).map(([id, each]) => [id, { host: "box", ...each }]));
  const spec = gateSpec.parse({ version: 1, name: "e2e", legs: onHost, hosts: { box: host }, ...more });
  const [unit] = unitsOf(spec, Object.keys(legs));
  const setting = { wrapper, tag: root.slice(-6), storage: root, folder: root, env: {} };
  const { script } = requestFor(spec, unit, setting, setting);
  for (const id of Object.keys(legs)) mkdirSync(join(root, id));
  const PATH = join(root, "bin") + delimiter + process.env.PATH;
  return {
    root,
    start() {
      const child = execa("sh", ["-c", script], {
        cwd: root,
        detached: true,
        extendEnv: false,
        env: { PATH, LW_DEVICE_ROOT: root, ...env },
        reject: false,
      });
      onTestFinished(async () => void (child.kill(), await child));
      return child;
    },
    record: (id) => readRecord(root, id),
    records: async () =>
      Object.fromEntries(await Promise.all(Object.keys(legs).map(async (id) => [id, await readRecord(root, id)]))),
    read: (path) => read(root, path),
  };
}

test("each leg of a host ends in its own way, with its own record, and leaves no process", async () => {
  const sleep = `sleep 280.${process.pid}1`;
  const done = writeResult({ reason: "done" });
  const count = "echo x >>tries-$LEG_ID; test $(wc -l <tries-$LEG_ID) -ge 2";
  const host = hostOf(
    {
      hidden: leg(`setsid env -i /bin/sh -c "sleep 1; echo '{}' >$LEG_DIR/state.json" >/dev/null 2>&1 </dev/null &`, {
        result: cleanResult,
      }),
      unknowable: leg(`${sleep} &`),
      server: leg(`${sleep} &`, { background: "stop" }),
      prepared: leg("true", { setup: { command: `${sleep} & ${count}`, timeout: "2m", pause: "1ms" } }),
      unprepared: leg("touch ran", { setup: { command: "exit 7", timeout: "2m", attempts: 1 } }),
      stalled: leg(`trap '' TERM; ${sleep}`, { stall: "1s" }),
      writing: leg("mkdir $LEG_DIR/build; for i in $(seq 25); do date >$LEG_DIR/build/$i; sleep 0.1; done", {
        stall: "2s",
      }),
      late: leg(`while :; do echo busy; sleep 0.2; done`, { duration: "1s" }),
      relaunched: leg(`if ${count}; then ${done}; fi`, { result: cleanResult, relaunches: 2 }),
      nested: leg(
        `cd $LEG_DIR; mkdir a b; echo old >b/state.json; touch -t 200001010000 b/state.json; umask 077; echo new >a/state.json`,
        { result: { file: "*/state.json" } },
      ),
      linked: leg("ln -s $PWD/elsewhere/state.json $LEG_DIR/; ln -s $PWD/elsewhere $LEG_DIR/dir", {
        result: { file: "*/state.json" },
      }),
      sweeping: leg("sleep 0.5; trap '' TERM; kill 0"),
      reopening: leg("echo one; echo two >/dev/stderr; echo three | tee /dev/stdout"),
      piped: leg("false | true"),
      interruptible: leg("sh -c 'kill -INT $$; exit 0'"),
      pathless: leg("echo $PATH", { env: { PATH: "/nowhere" } }),
    },
    { timing: { overrun: "1s" }, files: { "elsewhere/state.json": "{}" } },
  );
  expect((await host.start()).exitCode).not.toBe(0);
  expect(await host.records()).toMatchObject({
    hidden: { state: "exited", exit: 0, result: "{}\n" },
    unknowable: { state: "detached-work" },
    server: { state: "exited", exit: 0 },
    prepared: { state: "exited", exit: 0 },
    unprepared: { state: "setup-failed" },
    stalled: { state: "stalled" },
    writing: { state: "exited", exit: 0 },
    late: { state: "timeout", exit: null },
    relaunched: { state: "exited", result: '{"reason":"done"}\n' },
    nested: { result: "new\n" },
    linked: { state: "exited", result: undefined },
    sweeping: { state: "exited", exit: 0 },
    reopening: { log: "one\ntwo\nthree\nthree" },
    piped: { exit: 1 },
    interruptible: { exit: 130 },
    pathless: { exit: 0, log: "/nowhere" },
  });
  expect(existsSync(join(host.root, "ran"))).toBe(false);
  expect(commandLines()).not.toContain(sleep);
});

test("a failure in a pipe never passes, in a host's setup or in a shell that has no pipefail", async () => {
  const likeOldDash = '#!/bin/sh\ncase "$*" in *"-o pipefail"*) exit 2 ;; esac; exec sh "$@"';
  const old = hostOf(
    {
      piped: leg("false | true"),
      prepared: leg("true", { setup: { command: "false | true", timeout: "1m" } }),
      plain: leg("false || true"),
    },
    { files: { "bin/bash": likeOldDash } },
  );
  const modern = hostOf({ a: leg("true") }, { host: { setup: "false | true" } });
  await Promise.all([old.start(), modern.start()]);
  const refused = { state: "broken", log: expect.stringContaining("Install bash") };
  expect({ ...(await old.records()), ...(await modern.records()) }).toMatchObject({
    piped: refused,
    prepared: refused,
    plain: { state: "exited", exit: 0 },
    a: { state: "broken", log: expect.stringContaining("setup failed") },
  });
});

test("a second start waits for the first, begins afresh after a preemption, and never reruns a leg that ended", async () => {
  const command = `echo start >>starts; test -e again || { ${writeResult({ reason: "done" })}; exec sleep 280; }; exit 4`;
  const host = hostOf({ a: leg(command, { result: cleanResult }) });
  const first = host.start();
  await eventually(async () => (await host.record("a"))?.result).toContain("done");
  writeFileSync(join(host.root, "again"), "");
  const second = host.start();
  const { beat } = await host.record("a");
  await eventually(async () => (await host.record("a")).beat).toBeGreaterThan(beat);
  expect(host.read("starts")).toBe("start\n");

  first.kill();
  expect([(await first).exitCode, (await second).exitCode, (await host.start()).exitCode]).toEqual([143, 4, 4]);
  expect(await host.record("a")).toMatchObject({ start: 2, exit: 4, result: undefined });
  expect(host.read("starts")).toBe("start\nstart\n");
});

test("a result counts only if the command wrote it, and before it was told to end", async () => {
  const done = writeResult({ reason: "done" });
  const setup = { command: done, timeout: "2m" };
  const judged = (command, more) => leg(command, { result: cleanResult, ...more });
  const host = hostOf(
    {
      inherited: judged("true", { setup }),
      rewritten: judged(done, { setup }),
      hung: judged("bash polite.sh &", { stall: "2s" }),
      relaunched: judged("test -e once || { touch once; bash polite.sh; }", { stall: "2s", relaunches: 1 }),
    },
    { files: { "polite.sh": `finish() { ${done}; exit; }; trap finish TERM; sleep 280 & wait` } },
  );
  await host.start();
  expect(await host.records()).toMatchObject({
    inherited: { state: "exited", exit: 0, result: undefined },
    rewritten: { state: "exited", exit: 0, result: '{"reason":"done"}\n' },
    hung: { state: "stalled", result: undefined },
    relaunched: { state: "exited", exit: 0, result: undefined },
  });
});

test("a leg sees its own secrets alone, and no log or record holds one", async () => {
  const secrets = { A: { env: "X" } };
  const host = hostOf(
    {
      a: leg("env | grep -e alpha -e line-", { secrets }),
      b: leg(`echo "$B" | tr -d '\\r'`, { secrets: { B: { file: "key" } } }),
      split: leg("printf alpha-; sleep 2.5; printf secret", { secrets }),
      quoted: leg(`echo "{\\"reason\\":\\"bad key $A\\"}" >$LEG_DIR/state.json`, { secrets, result: cleanResult }),
    },
    {
      env: { LW_SECRET_0: "alpha-secret", LW_SECRET_2: "alpha-secret", LW_SECRET_3: "alpha-secret", TMPDIR: "tmp" },
      files: { key: "line-one\r\nline-two\r\n", "tmp/.keep": "" },
    },
  );
  const { stdout } = await host.start();
  expect(["a", "b", "split"].map((id) => host.read(`${id}/1.log`))).toEqual(["A=***\n", "***\n***\n", "***\n"]);
  expect(await host.records()).toMatchObject({
    b: { log: "***\n***" },
    quoted: { result: '{"reason":"bad key ***"}\n' },
  });
  expect(stdout + host.read("a/record")).not.toMatch(/alpha-|line-one/);
  expect(readdirSync(join(host.root, "tmp"))).toEqual([".keep"]);
});

// A CPU node, then GPUs whose render nodes follow no stride. The one with minor 137 is another pod's.
const AMD = Object.fromEntries([
  ...[0, 144, 137, 129].map((minor, node) => [
    `sys/class/kfd/kfd/topology/nodes/${node}/properties`,
    `simd_count 4\ndrm_render_minor ${minor}\n`,
  ]),
  ...["kfd", "dri/renderD144", "dri/renderD129", "dri/card0"].map((device) => [`dev/${device}`, ""]),
]);
const NVIDIA = { "bin/nvidia-smi": "#!/bin/sh\necho GPU-aa; echo GPU-bb; echo GPU-cc" };
// They record their arguments. The daemon starts only with fuse-overlayfs, and a container is a plain process.
const DOCKER = {
  "bin/dockerd": '#!/bin/sh\necho "$2" >>drivers; [ "$2" = fuse-overlayfs ] && touch up && exec sleep 280',
  "bin/docker": `#!/bin/sh
[ "$1" = run ] || exec test -e up
flags=; while [ "$1" != -c ]; do flags="$flags $1"; shift; done
echo "$flags" >>containers
case $flags in *missing*) exit 125 ;; esac
exec sh "$@"`,
};
const visible = (gpus, more) =>
  leg('echo "$CUDA_VISIBLE_DEVICES/${ROCR_VISIBLE_DEVICES:-}/${HIP_VISIBLE_DEVICES:-}"', { gpus, ...more });
const logs = async (host) => Object.values(await host.records()).map(({ log }) => log);

test.each([
  ["AMD", AMD, [1, 1], ["0/0/0", "0/1/0"]],
  ["NVIDIA", NVIDIA, [2, 0, 1], ["GPU-aa,GPU-bb//", "//-1", "GPU-cc//"]],
  [
    "NVIDIA, with AMD graphics in its CPU,",
    { ...AMD, ...NVIDIA },
    [1],
    ["GPU-cc//"],
    { CUDA_VISIBLE_DEVICES: "GPU-cc" },
  ],
  ["AMD, shared out by HIP,", AMD, [1], ["0/1/0"], { HIP_VISIBLE_DEVICES: "1" }],
  ["AMD, shared out by Slurm,", AMD, [1], ["0/1/0"], { ROCR_VISIBLE_DEVICES: "1", CUDA_VISIBLE_DEVICES: "1" }],
])("on a host of %s each leg gets GPUs of its own", async (_, files, counts, expected, env = {}) => {
  const host = hostOf(Object.fromEntries(counts.map((gpus, index) => [`l${index}`, visible(gpus)])), { files, env });
  await host.start();
  expect(await logs(host)).toEqual(expected);
});

test("an AMD container gets /dev/kfd and one discovered render node, from a daemon that is never on vfs", async () => {
  const sized = { image: "rocm:7", cpus: 32, memory: "256Gi", sharedMemory: "64Gi" };
  const host = hostOf(
    { a: visible(1, { ...sized, secrets: { KEY: { file: "/etc/hostname" } } }), b: visible(1, { image: "missing:1" }) },
    { host: { containers: true, mounts: ["/models"] }, files: { ...AMD, ...DOCKER } },
  );
  await host.start();
  const [first, second] = ["rocm:7", "missing:1"].map((image) =>
    host
      .read("containers")
      .split("\n")
      .find((line) => line.endsWith(image)),
  );
  expect([first, second].map((line) => line.match(/(?<=--device )\S+/g))).toEqual([
    ["/dev/kfd", "/dev/dri/renderD144"],
    ["/dev/kfd", "/dev/dri/renderD129"],
  ]);
  expect(first).toMatch(
    /--cpus 32 --memory 262144m --shm-size 65536m -v \/models:\/models -v \/etc\/hostname:\/etc\/hostname:ro .*unconfined .*ROCR_VISIBLE_DEVICES=0 .*--group-add \d+/,
  );
  expect(host.read("drivers")).toBe("overlay2\nfuse-overlayfs\n");
  expect(await host.records()).toMatchObject({
    a: { state: "exited", exit: 0 },
    b: { state: "broken", log: expect.stringContaining("could not start missing:1") },
  });
});

test("a privileged host uses the NVIDIA GPUs that it was given, and refuses to guess", async () => {
  const options = { host: { containers: true }, files: { ...NVIDIA, ...DOCKER } };
  const given = hostOf(
    { a: visible(2, { image: "cuda" }) },
    { ...options, env: { NVIDIA_VISIBLE_DEVICES: "GPU-cc,GPU-bb" } },
  );
  const guessing = hostOf({ a: visible(2, { image: "cuda" }) }, options);
  const short = hostOf({ a: visible(4) }, { files: NVIDIA });
  await Promise.all([given, guessing, short].map((host) => host.start()));
  expect(given.read("containers")).toContain('--gpus "device=GPU-cc,GPU-bb"');
  expect([...(await logs(guessing)), ...(await logs(short))]).toEqual([
    expect.stringContaining("set its gpus to 3"),
    expect.stringContaining("was given 4 GPUs and finds 3"),
  ]);
});
