import { randomBytes } from "node:crypto";
import { onTestFinished } from "vitest";
import { reply, startFakeServer, tokenOf } from "../../../support/fakes/server";
import { startContainer } from "./container";

const KEY = "ak-test-key";
const refuse = (status, errorCode, errorMessage) => reply(status, { errorCode, errorMessage });

/** Primus-SaFE as its source describes it, traps included. Entry points really run. Reads lag by `lag` ms. */
export async function fakePrimus({ lag = 300, quota = 64, admin = true } = {}) {
  const workloads = [];
  const server = await startFakeServer({
    around: (request, next) => (tokenOf(request) === KEY ? next() : refuse(401, "Primus.00009", "Unauthorized")),
  });
  const enter = (workload, phase) => workload.history.push({ at: Date.now() + lag, phase: (workload.phase = phase) });
  const visible = () =>
    workloads.flatMap((workload) => {
      const phase = workload.history.findLast(({ at }) => at <= Date.now())?.phase;
      return phase === undefined || workload.deleted ? [] : { workload, phase };
    });
  const isLive = ({ phase }) => !["Succeeded", "Failed", "Stopped"].includes(phase);

  function start(workload) {
    const { entryPoints, groupVersionKind, resources } = workload.body;
    const roles = resources.flatMap(({ replica }, role) => Array(replica).fill(role));
    enter(workload, "Running");
    workload.containers = roles.map((role, rank) => {
      const script =
        groupVersionKind?.kind === "Authoring" ? "exec sleep 600" : Buffer.from(entryPoints[role], "base64").toString();
      const node = { gpus: Number(resources[role].gpu ?? 0), env: { RANK: String(rank) } };
      const container = startContainer(["bash", "-o", "pipefail", "-c", script], node);
      // The training operator ends the job with its master, or with any pod that fails.
      void container.ended.then((code) => {
        if (!isLive(workload) || (code === 0 && rank > 0)) return;
        enter(workload, code === 0 ? "Succeeded" : "Failed");
        void endPods(workload);
      });
      return container;
    });
    workload.container = workload.containers[0];
  }
  const endPods = ({ containers = [] }) => Promise.all(containers.map((container) => container.stop()));

  function stop(workload, message) {
    if (!workload || !isLive(workload)) return;
    workload.conditions = [{ type: "AdminStopped", message }];
    enter(workload, "Stopped");
    void endPods(workload);
  }

  server.route("POST /api/v1/workloads", ({ body }) => {
    const { displayName, resources, images, entryPoints, workloadId } = body;
    if (!/^[a-z][-a-z0-9]{0,44}[a-z0-9]$/.test(displayName))
      return refuse(400, "Primus.00002", "the name must be 1 to 44 characters");
    if (body.workspaceId !== "ws") return refuse(404, "Primus.02001", "workspace not found");
    const wellFormed = ({ replica, cpu, memory }) =>
      typeof replica === "number" && typeof cpu === "string" && typeof memory === "string";
    if (!resources.every(wellFormed) || images.length !== resources.length || entryPoints.length !== resources.length) {
      return refuse(400, "Primus.00002", "bad resources");
    }
    if (!admin && (body.priority > 1 || body.privileged)) return refuse(403, "Primus.00003", "Forbidden");
    if (Number(resources[0].gpu) > quota) return refuse(503, "Primus.00008", "exceeds total quota");
    const clash = workloads.find(({ id }) => id === workloadId);
    if (clash) {
      stop(clash, "deleted");
      clash.deleted = true;
      return refuse(409, "AlreadyExists", "exists");
    }
    const workload = {
      id: workloadId ?? `${displayName}-${randomBytes(3).toString("hex").slice(0, 5)}`,
      body,
      history: [],
    };
    workloads.push(workload);
    enter(workload, "");
    if (fake.admits) start(workload);
    return { workloadId: workload.id };
  });
  server.route("GET /api/v1/workloads", ({ query }) => {
    if (!query.has("workspaceId")) return refuse(403, "Primus.00003", "Forbidden");
    const rows = visible().filter(({ workload }) =>
      (workload.body.description ?? "").includes(query.get("description") ?? ""),
    );
    if (query.get("order") !== "asc") rows.reverse();
    const offset = Number(query.get("offset") ?? 0);
    const items = rows
      .slice(offset, offset + Number(query.get("limit") ?? 100))
      .map(({ workload: { id, body }, phase }) => ({
        workloadId: id,
        displayName: body.displayName,
        description: body.description,
        phase,
        message: "",
      }));
    return { totalCount: rows.length, items: items.length > 0 ? items : null };
  });
  const find = (id) => visible().find(({ workload }) => workload.id === id)?.workload;
  server.route("GET /api/v1/workloads/:id", ({ params: { id } }) => {
    const workload = find(id);
    if (!workload) return refuse(404, "Primus.01001", "not found");
    const containers = [{ name: "pytorch", exitCode: workload.container?.exitCode }];
    const pod = { podId: `${id}-master-0`, failedMessage: workload.failedMessage, containers };
    return { workloadId: id, conditions: workload.conditions ?? null, pods: workload.container ? [pod] : null };
  });
  server.route("GET /api/v1/workloads/:id/pods/:pod/logs", ({ params }) => {
    const workload = find(params.id);
    return workload?.container && workload.phase !== "Stopped"
      ? { logs: workload.container.log.split("\n") }
      : refuse(404, "NotFound", "no pod");
  });
  server.route("POST /api/v1/workloads/:id/stop", ({ params }) => {
    stop(
      workloads.find(({ id }) => id === params.id),
      "stopped by ci",
    );
    return null;
  });
  onTestFinished(() => Promise.all(workloads.map(endPods)));

  const fake = Object.assign(server, {
    workloads,
    stop,
    enter,
    /** While false, new workloads wait. */
    admits: true,
    live: () => workloads.filter(isLive).map(({ body }) => body.displayName),
    spec: { scheduler: { kind: "primus-safe", workspace: "ws" }, image: "registry.example/app:1" },
    env: { LANEWRIGHT_GATE_URL: server.url, LANEWRIGHT_GATE_TOKEN: KEY },
  });
  return fake;
}
