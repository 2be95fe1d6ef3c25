import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratch } from "./cli";

// Takes only flags that Docker documents. As under a daemon, a container's process is not the client's child and outlives it.
const DOCKER = String.raw`#!${process.execPath}
const { spawn } = require("node:child_process");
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
const containers = () => fs.readdirSync(state + "containers").map((id) => ({ id, ...JSON.parse(fs.readFileSync(state + "containers/" + id, "utf8")) }));
const log = (entry) => fs.appendFileSync(state + "calls", JSON.stringify({ argv, config: process.env.DOCKER_CONFIG, ...entry }) + "\n");
const command = ["image", "buildx"].includes(argv[0]) ? argv.slice(0, 2).join(" ") : argv[0];
const rest = argv.slice(command.split(" ").length);

if (command === "run") {
  const { values, positionals: [image, ...words] } = flags(rest, "label gpus ulimit shm-size user env volume workdir entrypoint device group-add", "rm init");
  log({ flags: values });
  needImage(image);
  for (const volume of values.volume ?? []) if (!/^\/[^:]*:\/[^:]*(:r[ow])?$/.test(volume)) fail("invalid volume specification: " + volume);
  if (values.gpus && !/^(all|"device=[\w,-]+")$/.test(values.gpus[0])) fail("invalid argument for --gpus: " + values.gpus[0]);
  const env = Object.fromEntries((values.env ?? []).map((entry) => (entry.includes("=") ? entry.split(/=(.*)/s) : [entry, process.env[entry]])));
  const [program, ...args] = [...(values.entrypoint ?? []), ...words];
  const child = spawn(program, args, { cwd: values.workdir?.[0], env: { PATH: process.env.PATH, ...env }, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  child.stdout.pipe(process.stdout);
  child.stderr.pipe(process.stderr);
  const file = state + "containers/c" + child.pid;
  fs.writeFileSync(file, JSON.stringify({ pid: child.pid, labels: values.label ?? [] }));
  // The client hands a signal on and keeps waiting.
  process.on("SIGTERM", () => child.kill("SIGTERM"));
  child.on("close", (code) => {
    if (values.rm) fs.rmSync(file, { force: true });
    process.exitCode = code ?? 137;
  });
} else if (command === "build" || command === "buildx build") {
  const { values, positionals } = flags(rest, "tag file target platform build-arg secret builder cache-from cache-to", "load");
  log({ flags: values, secrets: Object.fromEntries((values.secret ?? []).map((secret) => [secret, process.env[secret.split("env=")[1]]])) });
  if (positionals.length !== 1 || !/^[a-z0-9][a-z0-9._\/-]*:\w[\w.-]{0,127}$/.test(values.tag[0])) fail("invalid reference format");
  fs.writeFileSync(imageFile(values.tag[0]), "");
} else if (command === "ps") {
  const { values } = flags(rest, "filter", "all quiet");
  log({});
  for (const { id, labels } of containers()) if (values.filter.every((filter) => labels.includes(filter.replace(/^label=/, "")))) console.log(id);
} else if (command === "rm") {
  log({});
  for (const { id, pid } of containers().filter(({ id }) => flags(rest, "link", "force").positionals.includes(id))) {
    try { process.kill(-pid, "SIGKILL"); } catch {}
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
    "package.json": "{}",
    calls: "",
    "images/other%3Ajob": "",
    "registry/python%3A3": "",
    "containers/other": '{"labels":["lanewright.job=other"]}',
  });
  const names = (folder) => readdirSync(join(state, folder)).map(decodeURIComponent).toSorted();
  const pids = () =>
    names("containers").flatMap((id) => JSON.parse(readFileSync(join(state, "containers", id), "utf8")).pid ?? []);
  onTestFinished(() => pids().forEach((pid) => isAlive(pid) && process.kill(-pid, "SIGKILL")));
  return {
    bin: join(state, "bin"),
    containers: () => names("containers"),
    pids,
    images: () => names("images"),
    registry: () => names("registry"),
    hasBuilder: () => readdirSync(state).some((name) => name.startsWith("lanewright-")),
    calls: (command) =>
      readFileSync(join(state, "calls"), "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line))
        .filter(({ argv }) => argv.join(" ").startsWith(command)),
  };
}

export function isAlive(pid) {
  return existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
}
