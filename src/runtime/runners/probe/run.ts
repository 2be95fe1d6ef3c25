import { parseFlags } from "../../../common/command";
import { systemClock } from "../../host/clock";
import type { Host } from "../../host/host";
import { readSpec } from "../../host/read-spec";
import { probeSpecSchema } from "../spec";
import { buildkitePool, githubPool } from "./pools";
import { probe } from "./probe";

export async function runProbe(args: string[], host: Host): Promise<number> {
  const { values } = parseFlags({ args, options: { spec: { type: "string" }, buildkite: { type: "boolean" } } });
  const pool = values.buildkite || host.platform === "buildkite" ? buildkitePool : githubPool;
  return probe(readSpec(values.spec, probeSpecSchema), host, () => pool(host, systemClock));
}
