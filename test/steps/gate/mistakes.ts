import { gate, legMatrix, releaseGate, runner, secrets, sh } from "lanewright";

// Each of these must fail the type checker, and nothing else here may.
const runsOn = runner.selfHosted("gate");
const leg = { command: sh`true`, duration: "1h" } as const;
const legs = legMatrix({ engine: ["vllm", "sglang"], hours: [3, 12] }, ({ engine, hours }) => ({
  ...leg,
  id: `${engine}-${hours}h`,
  duration: `${hours}h`,
}));
const hosted = legMatrix({ size: [1] }, ({ size }) => ({ ...leg, id: `on-${size}`, host: "box" }));

releaseGate({
  runsOn,
  legs: { ...legs, ...hosted, leg },
  hosts: { box: {} },
  scopes: { version: "VERSION", gate: { legs: ["vllm-3h", "leg"] } },
});
// @ts-expect-error a leg that the matrix does not make
releaseGate({ runsOn, legs, scopes: { version: "VERSION", gate: { legs: ["vllm-4h"] } } });
// @ts-expect-error a host that is not declared
releaseGate({ runsOn, legs: hosted, hosts: { bax: {} } });
// @ts-expect-error a dimension that the matrix lacks
legMatrix({ engine: ["vllm"] }, ({ engin }) => ({ ...leg, id: engin }));
// @ts-expect-error a duration with no unit
gate("g", { legs: { a: { ...leg, duration: 60 } } });
// @ts-expect-error another scheduler's option
gate("g", { legs, scheduler: { kind: "slurm", namespace: "ci" } });
// @ts-expect-error a secret where workspace members could read it
gate("g", { legs, env: { KEY: secrets("KEY") } });
// @ts-expect-error a secret's value in place of a reference
gate("g", { legs: { a: { ...leg, secrets: { KEY: "sk-123" } } } });
// @ts-expect-error a size with no unit
gate("g", { legs: { a: { ...leg, memory: "512" } } });
// @ts-expect-error an output that a poll lacks
void gate("g", { legs }).poll().outputs.result;
