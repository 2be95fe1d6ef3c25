// Stands in for Docker. As in a real container, the script is no descendant of its client and gets only what --env names.
const { spawn, spawnSync } = require("node:child_process");
const { appendFileSync, existsSync, readFileSync, writeFileSync } = require("node:fs");

const [verb, ...args] = process.argv.slice(2);
const valuesOf = (flag) => args.filter((_, at) => args[at - 1] === flag);
const fileOf = (id, kind) => `${__dirname}/${id}.${kind}`;
appendFileSync(`${__dirname}/calls.log`, `${[verb, ...args].join(" ")}\n`);

if (verb === "run") {
  const id = `${process.pid}`.padStart(64, "c");
  const given = valuesOf("--env").map((entry) =>
    entry.includes("=") ? entry.split("=") : [entry, process.env[entry]],
  );
  const engine = `(set -m; bash "$@" & echo $! >${fileOf(id, "pid")}; wait $!; echo $? >${fileOf(id, "status")}) 2>&1 &`;
  const env = { PATH: process.env.PATH, ...Object.fromEntries(given) };
  writeFileSync(valuesOf("--cidfile")[0], id);
  spawn("bash", ["-c", engine, "engine", ...args.slice(args.indexOf("--") + 2)], {
    env,
    detached: true,
    stdio: "inherit",
  });
  setInterval(() => {
    const status = existsSync(fileOf(id, "status")) && readFileSync(fileOf(id, "status"), "utf8");
    if (status) process.exit(Number(status));
  }, 20);
} else if (verb === "stop" || verb === "kill") {
  // A container takes all its processes with it, and the stand-in training lists its own.
  const pids = readFileSync(`${process.env.SHARE}/launches.jsonl`, "utf8").trim().split("\n").at(-1);
  if (!existsSync(fileOf(args.at(-1), "pid"))) throw new Error(`No such container: ${args.at(-1)}`);
  spawnSync("bash", ["-c", `kill -KILL ${JSON.parse(pids).pids.join(" ")}`]);
}
