import { entryOf, indexGithub, textOf } from "../../expr/github/operators";
import type { Pipeline } from "../../model/pipeline";
import type { Input } from "../../model/trigger";
import { byName, Facts, type FactTable, unknownAt } from "../evaluate/facts";
import { type Evaluated, oneOf, Unknown } from "../evaluate/unknown";
import { type Filters, hasTypes, typesOf } from "./filters";
import { changesLabel, labelsAfter, type Occasion } from "./occasion";
import { isOpenEvent, payloadHas, payloadShape } from "./payload";
import { refFacts } from "./refs";

// No repository can have this name, so it is told from ours even where ours is not known.
const A_FORK = "(a fork)";

const IDENTITY: FactTable = Object.fromEntries(
  ["sha", "run_id", "run_number", "run_attempt", "actor", "workflow"].map((name) => [
    `github.${name}`,
    unknownAt(["github", name], true),
  ]),
);

/** GitHub's contexts for a run that `trigger` starts. Whatever the occasion does not say is open. */
export function githubFacts(
  pipeline: Pipeline,
  trigger: Filters,
  occasion: Occasion = { event: trigger.event },
): Facts {
  const { event } = trigger;
  const { action, vars, payload = {} } = occasion;
  const repository =
    occasion.repository ?? new Unknown("github.repository", { isSet: true, canBe: (name) => name !== A_FORK });
  const types = typesOf(trigger);
  const someAction = types
    ? oneOf("github.event.action", types)
    : hasTypes(trigger) || isOpenEvent(event)
      ? undefined
      : null;
  return new Facts([
    refFacts(trigger, occasion),
    inputFacts(trigger, occasion),
    payloadHas(event, "pull_request") && !isOpenEvent(event) ? pullRequestFacts(occasion, repository) : {},
    {
      "always()": true,
      "github.event": payloadShape(trigger, action),
      ...Object.fromEntries(
        Object.entries(payload).map(([key, value]) => [`github.event.${key.toLowerCase()}`, value]),
      ),
      "github.event.action": action ?? someAction,
      "github.event.repository.full_name": repository,
      "github.repository": repository,
      "github.repository_owner": occasion.repository?.split("/")[0],
      "github.actor": indexGithub(payload, ["sender", "login"]) ?? undefined,
      ...(event !== "workflow_call" && {
        "github.event_name": event,
        "github.workflow": pipeline.title ?? pipeline.files.github,
      }),
      ...(event === "issues" && labelFacts("issue", occasion)),
      vars: vars && byName((name) => entryOf(vars, name) ?? ""),
    },
    IDENTITY,
  ]);
}

function pullRequestFacts(occasion: Occasion, repository: Evaluated): FactTable {
  const { fork, draft, payload = {} } = occasion;
  const head = indexGithub(payload, ["pull_request", "head", "repo", "full_name"]);
  const source = fork ? (head !== null && head !== repository ? head : A_FORK) : repository;
  return {
    ...labelFacts("pull_request", occasion),
    "github.event.pull_request.draft": draft,
    "github.event.pull_request.base.repo.full_name": repository,
    "github.event.pull_request.head.repo.full_name": fork === undefined ? undefined : source,
    "github.event.pull_request.head.repo.fork":
      fork || (indexGithub(payload, ["pull_request", "head", "repo", "fork"]) ?? fork),
  };
}

function labelFacts(subject: string, occasion: Occasion): FactTable {
  return {
    [`github.event.${subject}.labels`]: labelsAfter(occasion)?.map((name) => ({ name })),
    "github.event.label.name": changesLabel(occasion.action) ? occasion.labels?.at(-1) : undefined,
  };
}

function inputFacts({ event, inputs: declared }: Filters, { inputs: given }: Occasion): FactTable {
  const valueOf = (name: string, source: string, asText: boolean): Evaluated => {
    const input = entryOf(declared, name);
    if (!input) return null;
    const value = given && (entryOf(given, name) ?? input.default ?? (input.required ? undefined : emptyValue(input)));
    if (value !== undefined && typeof value !== "object") return asText ? textOf(value) : typed(value, input, event);
    if (input.type === "boolean") return oneOf(source, asText ? ["true", "false"] : [true, false]);
    return input.type === "choice" && input.options ? oneOf(source, [...input.options, ""]) : new Unknown(source);
  };
  return {
    inputs: byName((name) => valueOf(name, `inputs.${name}`, false)),
    "github.event.inputs":
      event === "workflow_dispatch" ? byName((name) => valueOf(name, `github.event.inputs.${name}`, true)) : undefined,
  };
}

function emptyValue({ type }: Input): string | boolean {
  return type === "boolean" ? false : "";
}

/** A manual run's number arrives as text. */
function typed(value: string | number | boolean, { type }: Input, event: string): Evaluated {
  if (type === "boolean") return String(value) === "true";
  return type === "number" && event === "workflow_call" ? Number(value) : String(value);
}
