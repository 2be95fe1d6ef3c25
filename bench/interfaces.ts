import { execa, type Options } from "execa";
import { bundlePath } from "../test/support/files";
import { fairEnv, lanewright, median } from "./measure";

/** The two ways to start a runtime command, by the name that tables give each. */
export function interfacesOf(command: string): Record<string, string[]> {
  return {
    "command line": lanewright(command),
    "vendored bundle": [process.execPath, bundlePath(command)],
  };
}

interface Trial {
  readonly args: readonly string[];
  readonly options?: Options;
  /** Cleans up, and throws unless the command did its work. `output` is its stdout and stderr. */
  readonly verify: (output: string) => unknown;
}

/** Median wall seconds of three runs through each interface. It does not block, so fake servers can answer. */
export async function timeInterfaces(
  command: string,
  prepare: () => Trial | Promise<Trial>,
): Promise<Record<string, string>> {
  const columns: Record<string, string> = {};
  for (const [name, [program, ...start]] of Object.entries(interfacesOf(command))) {
    const seconds: number[] = [];
    while (seconds.length < 3) {
      const { args, options, verify } = await prepare();
      const env = { ...fairEnv, ...options?.env };
      const result = await execa(program!, [...start, ...args], { ...options, env, extendEnv: false, all: true });
      await verify(String(result.all));
      seconds.push(result.durationMs / 1000);
    }
    columns[`Seconds, ${name}`] = median(seconds).toFixed(3);
  }
  return columns;
}
