import { isDollarSign } from "../expr/buildkite/interpolation";
import { asDataMap, type Data, type DataMap, isExpression, type Node } from "../expr/node";
import { visitData } from "../expr/walk";

// From version 4 on, `buildkite-agent pipeline upload` refuses a file in which it sees a secret. It goes by the names in
// its `redacted-vars`, with regard to case, and passes over short values and those that only name other variables.
const SECRET_LIKE = /_(PASSWORD|SECRET|TOKEN|(PRIVATE|SSH|ACCESS|SECRET|API)_KEY|CONNECTION_STRING)$/;
const SHORTEST_SECRET = 6;
const ONLY_VARIABLES = /^(\$[A-Za-z]\w*|\$\{[A-Za-z]\w*(:?-)?\})+$/;

const AGENT_REFUSES = "so Buildkite's agent takes it for a secret and, from version 4 on, refuses the upload.";

export function looksLikeSecret(name: string): boolean {
  return SECRET_LIKE.test(name);
}

/** What the agent would take for a secret among the keys of a pipeline or a step. */
export function secretLikeIn(keys: DataMap): { readonly message: string; readonly fix: string }[] {
  const { env, build } = keys;
  const written = [env, asDataMap(build).env]
    .flatMap((variables) => Object.entries(asDataMap(variables)))
    .filter(([name, value]) => looksLikeSecret(name) && canBeSecret(value))
    .map(([name]) => name);
  const expanded = new Set<string>();
  visitData(keys, (node) => {
    const name = node.kind === "upload-variable" ? /^\$\{?(\w+)/.exec(node.source)?.[1] : undefined;
    if (name !== undefined && looksLikeSecret(name) && !written.includes(name)) expanded.add(name);
  });
  return [
    ...written.map((name) => ({
      message: `${name} has its value in the pipeline's file, ${AGENT_REFUSES}`,
      fix: "If it is one, keep it in the cluster's secrets. If not, rename it, or export it in the script that reads it.",
    })),
    ...[...expanded].map((name) => ({
      message: `${name} is expanded into the pipeline at upload, ${AGENT_REFUSES}`,
      fix: "Read it in the script, where a pipeline file writes $$ for $, or rename it if it is no secret.",
    })),
  ];
}

function canBeSecret(value: Data | undefined): boolean {
  const text = isExpression(value) ? uploadedText(value.$node) : String(value ?? "");
  return text === undefined || (Buffer.byteLength(text) >= SHORTEST_SECRET && !ONLY_VARIABLES.test(text));
}

/** Undefined if only the upload knows it. */
function uploadedText(part: Node | string): string | undefined {
  if (typeof part === "string") return part;
  if (isDollarSign(part)) return "$";
  if (part.kind !== "template") return undefined;
  const texts = part.parts.map(uploadedText);
  return texts.includes(undefined) ? undefined : texts.join("");
}
