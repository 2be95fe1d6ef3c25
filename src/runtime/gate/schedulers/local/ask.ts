import { call } from "../program";

/** Runs one of the wrapper's own commands on this machine. */
export function askWrapper(wrapper: string, env: NodeJS.ProcessEnv, ...args: string[]): Promise<string> {
  return call({ name: "sh", env, classify: () => "unclear" }, ["-c", wrapper, "lanewright", ...args]);
}
