import { fileURLToPath } from "node:url";
import { type Command, runToExit } from "../common/command";

/** The entry of a vendored bundle, run by `node` with arguments or by GitHub as a local action with inputs. */
export async function start(run: Command["run"]): Promise<void> {
  await runToExit(run, process.argv.length > 2 ? process.argv.slice(2) : takeActionInputs());
}

function takeActionInputs(): string[] {
  const { INPUT_ARGS: args, INPUT_SPEC: spec, INPUT_SCRIPT: script } = process.env;
  // A command that this one starts must not take them for its own.
  for (const name of ["INPUT_ARGS", "INPUT_SPEC", "INPUT_SCRIPT"]) delete process.env[name];
  return [
    ...(args ? args.split("\n").filter(Boolean) : []),
    ...(spec ? ["--spec", fileURLToPath(new URL(`../../${spec}`, import.meta.url))] : []),
    ...(script ? ["--", "bash", "-eo", "pipefail", "-c", script] : []),
  ];
}
