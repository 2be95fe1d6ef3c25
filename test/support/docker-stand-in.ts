import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratch } from "./cli";
import { jsonLines, read } from "./files";

// As under a daemon, a container is no descendant of its client, has none of its variables or pipes, and outlives it.
// When its first process ends, all the others are killed.
const DAEMON = String.raw`
folder=$1 record=$2 remove=$3; shift 3
(
  set -m
  STAND_IN_CONTAINER=$folder "$@" >> "$folder/stdout" 2>> "$folder/stderr" &
  echo $! > "$folder/pid"
  # wait also returns for a process that is only stopped, and wait -f can spin for ever.
  while wait $!; status=$?; kill -0 $!; do sleep 0.05; done
  kill -KILL -- -$! $(grep -lsxzF "STAND_IN_CONTAINER=$folder" /proc/[0-9]*/environ | cut -d / -f 3)
  if [ -n "$remove" ]; then rm -f "$record"; fi
  echo $status > "$folder/status"
) &`;

// Takes only flags that Docker documents. A container shares the host's pids. As in podman, an empty label matches any.
const DOCKER = String.raw`#!${process.execPath}
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { parseArgs } = require("node:util");
const state = __dirname + "/../";
const argv = process.argv.slice(2);
const fail = (message) => (console.error(message), process.exit(125));
const flags = (args, texts, switches) => parseArgs({ args, allowPositionals: true, options: Object.fromEntries([
  ...texts.split(" ").map((name) => [name, { type: "string", multiple: true }]), ...switches.split(" ").map((name) => [name, { type: "boolean" }])]) });
const imageFile = (name, where = "images") => state + where + "/" + encodeURIComponent(name);
const needImage = (name) => fs.existsSync(imageFile(name)) || fs.existsSync(imageFile(name, "registry")) || fail("Unable to find image '" + name + "'");
const contentOf = (name) => fs.existsSync(imageFile(name)) ? fs.readFileSync(imageFile(name), "utf8") || name : fail("No such image: " + name);
const containers = () => fs.readdirSync(state + "containers").flatMap((id) => { try { return { id, ...JSON.parse(fs.readFileSync(state + "containers/" + id, "utf8")) }; } catch { return []; } });
const log = (entry) => fs.appendFileSync(state + "calls", JSON.stringify({ argv, config: process.env.DOCKER_CONFIG, ...entry }) + "\n");
const note = (id, name) => { try { return fs.readFileSync(state + "runs/" + id + "/" + name, "utf8").trim(); } catch { return ""; } };
const running = (id) => (note(id, "pid") && !note(id, "status") ? Number(note(id, "pid")) : fail("No such container: " + id));
const signal = (id, name) => { try { if (note(id, "pid") && !note(id, "status")) process.kill(Number(note(id, "pid")), name); } catch {} };
const waitFor = (id, name) => { while (!note(id, name) && fs.existsSync(state + "runs/" + id)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20); };
const command = ["image", "buildx"].includes(argv[0]) ? argv.slice(0, 2).join(" ") : argv[0];
const rest = argv.slice(command.split(" ").length);

if (command === "run") {
  const { values, positionals: [image, ...words] } = flags(rest, "label gpus ulimit shm-size user env volume workdir entrypoint device group-add cidfile", "rm init");
  log({ flags: values });
  needImage(image);
  for (const volume of values.volume ?? []) if (!/^\/[^:]*:\/[^:]*(:r[ow])?$/.test(volume)) fail("invalid volume specification: " + volume);
  if (values.gpus && !/^(all|"device=[\w,-]+")$/.test(values.gpus[0])) fail("invalid argument for --gpus: " + values.gpus[0]);
  const env = Object.fromEntries((values.env ?? []).map((entry) => (entry.includes("=") ? entry.split(/=(.*)/s) : [entry, process.env[entry]])));
  const [program, ...args] = [...(values.entrypoint ?? []), ...words];
  const id = require("node:crypto").randomBytes(32).toString("hex");
  const [folder, record] = [state + "runs/" + id, state + "containers/" + id];
  fs.mkdirSync(folder, { recursive: true });
  const outputs = ["stdout", "stderr"].map((name) => [fs.openSync(folder + "/" + name, "a+"), process[name]]);
  fs.writeFileSync(folder + "/record", JSON.stringify({ labels: values.label ?? [] }));
  fs.renameSync(folder + "/record", record);
  if (values.cidfile) fs.writeFileSync(values.cidfile[0], id);
  // The client hands a signal to the first process and keeps waiting.
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => signal(id, name));
  spawnSync("bash", [state + "daemon.sh", folder, record, values.rm ? "yes" : "", program, ...args], {
    cwd: values.workdir?.[0], env: { PATH: process.env.PATH, ...env }, detached: true, stdio: "ignore" });
  waitFor(id, "pid");
  const timer = setInterval(() => {
    const status = note(id, "status");
    for (const [file, stream] of outputs) stream.write(fs.readFileSync(file));
    if (status || !fs.existsSync(folder)) (process.exitCode = Number(status)), clearInterval(timer);
  }, 20);
} else if (["stop", "kill", "wait", "inspect"].includes(command)) {
  const { values, positionals: [id] } = flags(rest.map((word) => (word === "-t" ? "--timeout" : word)), "timeout signal format", "help");
  log({});
  const pid = running(id);
  if (command === "inspect") console.log(values.format[0].replace("{{.State.Pid}}", pid).replace("{{.HostConfig.PidMode}}", "host"));
  else if (command !== "wait") signal(id, command === "stop" ? "SIGTERM" : (values.signal?.[0] ?? "SIGKILL"));
  if (command !== "inspect" && !values.signal) waitFor(id, "status");
} else if (command === "exec") {
  log({});
  running(rest[0]);
  const env = { PATH: process.env.PATH, STAND_IN_CONTAINER: state + "runs/" + rest[0] };
  process.exitCode = spawnSync(rest[1], rest.slice(2), { env, stdio: "inherit" }).status ?? 137;
} else if (command === "build" || command === "buildx build") {
  const { values, positionals } = flags(rest, "tag file target platform build-arg secret builder cache-from cache-to", "load");
  log({ flags: values, secrets: Object.fromEntries((values.secret ?? []).map((secret) => [secret, process.env[secret.split("env=")[1]]])) });
  if (positionals.length !== 1 || !/^[a-z0-9][a-z0-9._\/-]*:\w[\w.-]{0,127}$/.test(values.tag[0])) fail("invalid reference format");
  fs.writeFileSync(imageFile(values.tag[0]), "");
} else if (command === "ps") {
  const { values } = flags(rest, "filter format", "all quiet");
  log({});
  const has = (labels, wanted) => labels.some((label) => (wanted.endsWith("=") ? label.startsWith(wanted) : label === wanted));
  for (const { id, labels } of containers().filter(({ labels }) => values.filter.every((filter) => has(labels, filter.replace(/^label=/, ""))))) {
    const labelOf = (_, key) => labels.find((label) => label.startsWith(key + "="))?.slice(key.length + 1) ?? "";
    console.log((values.format?.[0] ?? "{{.ID}}").replace("{{.ID}}", id).replace(/{{\.Label "(.*?)"}}/g, labelOf));
  }
} else if (command === "rm") {
  log({});
  for (const id of flags(rest, "link", "force").positionals) {
    signal(id, "SIGKILL");
    if (note(id, "pid")) waitFor(id, "status");
    fs.rmSync(state + "containers/" + id, { force: true });
  }
} else if (command === "login") {
  log({ flags: flags(rest, "username", "password-stdin").values, stdin: fs.readFileSync(0, "utf8") });
} else {
  const { positionals: names } = flags(rest, "name", "force all version");
  log({});
  if (command === "image rm") for (const name of names) fs.rmSync(imageFile(name), { force: true });
  else if (command === "image inspect") process.exitCode = fs.existsSync(imageFile(names[0])) ? 0 : 1;
  else if (command === "pull") needImage(names[0]), fs.writeFileSync(imageFile(names[0]), "");
  else if (command === "tag") fs.writeFileSync(imageFile(names[1]), contentOf(names[0]));
  else if (command === "push") setTimeout(() => {
    log({ argv: ["pushed", names[0], contentOf(names[0])] });
    fs.writeFileSync(imageFile(names[0], "registry"), "");
  }, Number(process.env.DOCKER_PUSH_DELAY_MS ?? 0));
  else if (command === "buildx inspect") process.exitCode = fs.existsSync(state + names[0]) ? 0 : 1;
  else if (command === "buildx create") fs.writeFileSync(state + rest[1], "");
  else if (command === "buildx rm") fs.rmSync(state + names[0]);
  else if (command !== "--version") fail("The stand-in has no: " + argv.join(" "));
}
`;

/** A `docker` whose host already has another job's container and image, and the public image "python:3". */
export function dockerStandIn() {
  const state = scratch({
    "bin/docker": DOCKER,
    "daemon.sh": DAEMON,
    "package.json": "{}",
    calls: "",
    "images/other%3Ajob": "",
    "registry/python%3A3": "",
    "containers/other": '{"labels":["lanewright.job=other"]}',
  });
  const names = (folder) => readdirSync(join(state, folder)).map(decodeURIComponent).toSorted();
  const pids = () =>
    names("containers")
      .map((id) => join(state, "runs", id, "pid"))
      .flatMap((file) => (existsSync(file) && Number(readFileSync(file, "utf8"))) || []);
  onTestFinished(() => pids().forEach((pid) => isAlive(pid) && process.kill(-pid, "SIGKILL")));
  return {
    bin: join(state, "bin"),
    containers: () => names("containers"),
    pids,
    images: () => names("images"),
    registry: () => names("registry"),
    hasBuilder: () => readdirSync(state).some((name) => name.startsWith("lanewright-")),
    calls: (command) => jsonLines(read(state, "calls")).filter(({ argv }) => argv.join(" ").startsWith(command)),
  };
}

export function isAlive(pid) {
  return existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
}
