import { randomUUID } from "node:crypto";
import { NoOperationTraceWriter, parseWorkflow } from "@actions/workflow-parser";
import { parse } from "yaml";
import { mapValues } from "../../../src/common/objects";

/** The message in which GitHub's service hands one job of a workflow to a runner. `url` is the service's address. */
export function jobMessage(yaml, id, url, { token, secrets, artifacts, ...contexts }) {
  // Unlike the service, this parser keeps the indentation of a block that holds an expression. JSON has no blocks.
  const content = JSON.stringify(parse(yaml), undefined, 2);
  const { value, context } = parseWorkflow({ name: "workflow.yml", content }, new NoOperationTraceWriter());
  const errors = context.errors.getErrors();
  if (errors.length > 0) throw new Error(errors.map((error) => error.message).join("\n"));
  // As JSON, the parser's tokens are what the runner reads: a scalar, {type: 2, map: [{Key, Value}]} or {type: 3, expr}.
  const workflow = JSON.parse(JSON.stringify(value));
  const job = get(get(workflow, "jobs"), id);
  if (!job) throw new Error(`The workflow has no job "${id}".`);
  const fromBoth = (key) => [get(workflow, key), get(job, key)].filter(Boolean);
  const settings = {
    "system.github.job": id,
    "system.github.launch_endpoint": url,
    "system.github.results_endpoint": url,
    "system.runnerEnvironment": "self-hosted",
    // Without this the runner does not know ::notice.
    "DistributedTask.EnhancedAnnotations": "true",
  };
  const authorization = { scheme: "OAuth", parameters: { AccessToken: artifacts?.token ?? "stand-in-runtime-token" } };
  const data = artifacts ? { ResultsServiceUrl: `${artifacts.url}/` } : {};
  return {
    messageType: "RunnerJobRequest",
    requestId: 1,
    jobId: randomUUID(),
    jobName: "__default",
    jobDisplayName: id,
    plan: { planId: randomUUID(), planType: "actions", version: 12 },
    timeline: { id: randomUUID() },
    resources: { endpoints: [{ name: "SystemVssConnection", url, data, authorization }] },
    variables: {
      ...mapValues(settings, (text) => ({ value: text, isSecret: false })),
      ...mapValues({ "system.github.token": token, github_token: token, ...secrets }, (text) => ({
        value: text,
        isSecret: true,
      })),
    },
    contextData: mapValues({ inputs: {}, vars: {}, needs: {}, matrix: null, strategy: {}, ...contexts }, contextData),
    environmentVariables: fromBoth("env"),
    defaults: fromBoth("defaults"),
    jobOutputs: get(job, "outputs"),
    jobContainer: get(job, "container"),
    jobServiceContainers: get(job, "services"),
    steps: get(job, "steps").seq.map(step),
  };
}

function step(token, place) {
  const uses = get(token, "uses");
  const name = get(token, "id") ?? `__step_${place}`;
  const scriptInputs = Object.entries({ script: "run", shell: "shell", workingDirectory: "working-directory" })
    .map(([input, key]) => ({ Key: input, Value: get(token, key) }))
    .filter(({ Value }) => Value !== undefined);
  return {
    type: "action",
    id: randomUUID(),
    name,
    contextName: name,
    reference: reference(uses),
    displayNameToken: get(token, "name"),
    condition: condition(get(token, "if")),
    environment: get(token, "env"),
    continueOnError: get(token, "continue-on-error"),
    timeoutInMinutes: get(token, "timeout-minutes"),
    inputs: uses ? get(token, "with") : { type: 2, map: scriptInputs },
  };
}

function condition(token) {
  const text = token?.expr ?? String(token ?? "success()");
  return /\b(success|failure|cancelled|always)\(/.test(text) ? text : `success() && (${text})`;
}

function reference(uses) {
  if (uses === undefined) return { type: "script" };
  if (uses.startsWith("./")) return { type: "repository", repositoryType: "self", path: uses };
  const [, name, path, ref] = /^([^/]+\/[^/@]+)\/?(.*)@(.+)$/.exec(uses);
  return { type: "repository", repositoryType: "GitHub", name, path, ref };
}

function contextData(value) {
  if (Array.isArray(value)) return { t: 1, a: value.map(contextData) };
  if (value === null || typeof value !== "object") return value;
  return { t: 2, d: Object.entries(value).map(([k, v]) => ({ k, v: contextData(v) })) };
}

const get = (token, key) => token?.map?.find(({ Key }) => Key === key)?.Value;
