import clock from "./shell/clock.sh" with { type: "text" };
import commands from "./shell/commands.sh" with { type: "text" };
import docker from "./shell/docker.sh" with { type: "text" };
import gpus from "./shell/gpus.sh" with { type: "text" };
import host from "./shell/host.sh" with { type: "text" };
import leg from "./shell/leg.sh" with { type: "text" };
import log from "./shell/log.sh" with { type: "text" };
import processes from "./shell/processes.sh" with { type: "text" };
import record from "./shell/record.sh" with { type: "text" };
import settings from "./shell/settings.sh" with { type: "text" };

/**
 * The POSIX script that runs inside a workload, whose image may have no Node.js. It records what happens, and leaves
 * every verdict to the poller. The commands come last, since they call the rest.
 */
export const wrapper = [settings, clock, processes, log, record, leg, gpus, docker, host, commands].join("\n");
