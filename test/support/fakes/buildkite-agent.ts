import { delimiter } from "node:path";
import { scratch } from "../cli";
import { jsonLines, read } from "../files";

// Keeps the real agent's rules: a value comes from an argument or stdin and may not be blank; a missing key fails.
const PROGRAM = `#!${process.execPath}
const fs = require("node:fs");
const log = __dirname + "/calls.jsonl";
const args = process.argv.slice(2);
const [command, verb, key, value] = args;
const fail = (message) => { console.error(message); process.exit(1); };
if (process.env.FAKE_AGENT_FAILS === command) fail("fatal: injected fault");
let input;
if (command === "meta-data" && verb !== "set") {
  const calls = fs.readFileSync(log, "utf8").split("\\n").filter(Boolean).map((line) => JSON.parse(line));
  const found = calls.findLast((call) => call.args[0] === command && call.args[1] === "set" && call.args[2] === key);
  if (verb === "exists") process.exit(found ? 0 : 100);
  if (!found && !args.includes("--default")) fail("fatal: failed to get meta-data: 404");
  process.stdout.write(found ? found.input : args[args.indexOf("--default") + 1]);
} else if (command === "meta-data") {
  input = value ?? fs.readFileSync(0, "utf8");
  if (input.trim() === "") fail("value cannot be empty, or composed of only whitespace characters");
} else if (command === "pipeline") {
  input = fs.readFileSync(args.slice(2).find((arg) => !arg.startsWith("-")) ?? 0, "utf8");
} else if (command === "annotate" || command === "redactor") {
  input = fs.readFileSync(0, "utf8");
}
fs.appendFileSync(log, JSON.stringify({ args, input }) + "\\n");
`;

/** A stand-in for `buildkite-agent`. Pass `env` to the code under test; FAKE_AGENT_FAILS names a command to fail. */
export function fakeBuildkiteAgent() {
  const folder = scratch({ "buildkite-agent": PROGRAM, "calls.jsonl": "", "package.json": '{"type":"commonjs"}' });
  const calls = (...words) =>
    jsonLines(read(folder, "calls.jsonl")).filter(({ args }) => words.every((word, index) => args[index] === word));
  return {
    env: { BUILDKITE: "true", BUILDKITE_JOB_ID: "job-1", PATH: folder + delimiter + process.env.PATH },
    /** The calls that start with these words, as {args, input}. */
    calls,
    metaData: () => Object.fromEntries(calls("meta-data", "set").map(({ args, input }) => [args[2], input])),
    annotations: () => calls("annotate").map(({ input }) => input),
    uploads: () => calls("pipeline", "upload").map(({ input }) => input),
  };
}
