import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { urlFrom } from "../../clients/rest";
import { requireEnv } from "../../host/env";
import type { Host } from "../../host/host";
import { stateHome } from "../identity";
import { GATE_ENV, type GateSpec } from "../spec";
import { kubernetesScheduler } from "./kubernetes";
import { localScheduler } from "./local";
import { primusScheduler } from "./primus";
import type { Scheduler } from "./scheduler";
import { slurmScheduler } from "./slurm";

/** The spec's back end, with the credentials in the environment. */
export async function openScheduler({ scheduler }: GateSpec, host: Host, wrapper: string): Promise<Scheduler> {
  const { env } = host;
  switch (scheduler.kind) {
    case "local":
      return localScheduler(join(stateHome(host), "workloads"), wrapper, env);
    case "slurm":
      return slurmScheduler(scheduler, env);
    case "kubernetes": {
      const { [GATE_ENV.kubeconfig]: kubeconfig, ...rest } = env;
      return kubernetesScheduler(
        scheduler,
        kubeconfig?.trim() ? { ...rest, KUBECONFIG: privateFile(host, kubeconfig) } : rest,
      );
    }
    case "primus-safe": {
      const token = requireEnv(env, GATE_ENV.token, "a Primus-SaFE API key");
      await host.mask(token);
      if (!scheduler.url) requireEnv(env, GATE_ENV.url, "the Primus-SaFE API's base URL");
      const url = scheduler.url ?? urlFrom(env, GATE_ENV.url, "https://safe.example.com");
      const workspace = scheduler.workspace ?? requireEnv(env, GATE_ENV.workspace, "a Primus-SaFE workspace's id");
      return primusScheduler({ ...scheduler, url, workspace }, token);
    }
  }
}

/** kubectl reads its configuration only from a file. GitHub empties RUNNER_TEMP even after a kill. */
function privateFile({ env }: Host, text: string): string {
  const folder = mkdtempSync(join(env.RUNNER_TEMP || tmpdir(), "lanewright-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, "config"), text, { mode: 0o600 });
  return join(folder, "config");
}
