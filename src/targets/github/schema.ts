import { TemplateSchema } from "@actions/workflow-parser/templates/schema/index";
import {
  BooleanToken,
  MappingToken,
  SequenceToken,
  StringToken,
  type TemplateToken,
} from "@actions/workflow-parser/templates/tokens/index";
// By its path, since the package exports only its code.
import definitions from "../../../node_modules/@actions/workflow-parser/dist/workflow-v1.0.min.json";

let schema: TemplateSchema | undefined;

/** GitHub's schema of workflows. Its own loader first validates it against a schema of schemas, which takes 20 ms of every run. */
export function workflowSchema(): TemplateSchema {
  return (schema ??= new TemplateSchema(tokenOf(definitions) as MappingToken));
}

function tokenOf(data: unknown): TemplateToken {
  if (typeof data === "string") return new StringToken(undefined, undefined, data, undefined);
  if (typeof data === "boolean") return new BooleanToken(undefined, undefined, data, undefined);
  if (Array.isArray(data)) {
    const list = new SequenceToken(undefined, undefined, undefined);
    for (const item of data) list.add(tokenOf(item));
    return list;
  }
  const map = new MappingToken(undefined, undefined, undefined);
  for (const [key, value] of Object.entries(data as object)) map.add(tokenOf(key) as StringToken, tokenOf(value));
  return map;
}
