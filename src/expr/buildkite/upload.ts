import { escapeForUpload } from "../../common/upload-escape";
import { isExpression, type Node, type Value } from "../node";
import { Unsupported } from "../unsupported";

/** A value as a pipeline file holds it: text escaped, upload-time variables left to expand. */
export function printBuildkiteValue(value: Value): string | number | boolean {
  if (!isExpression(value)) return typeof value === "string" ? escapeForUpload(value) : value;
  return printPart(value.$node);
}

function printPart(part: string | Node): string {
  if (typeof part === "string") return escapeForUpload(part);
  if (part.kind === "upload-variable") return part.source;
  if (part.kind === "template") return part.parts.map(printPart).join("");
  if (part.kind === "literal") return escapeForUpload(String(part.value ?? ""));
  throw new Unsupported(
    "Buildkite fixes this value at upload, so it takes only text, matrix values, variables and facts about the build.",
  );
}
