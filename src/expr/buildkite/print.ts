import { escapeForUpload } from "../../common/upload-escape";
import type { Json, Node } from "../node";
import { Unsupported } from "../unsupported";

/** The value of an `if` key, escaped for upload. The tree must be in Buildkite's dialect already. */
export function printBuildkite(node: Node): string {
  switch (node.kind) {
    case "literal":
      return printLiteral(node.value);
    case "ref":
      return node.path.join(".");
    case "call":
      return `${node.name}(${node.args.map(printBuildkite).join(", ")})`;
    case "regex":
      return escapeForUpload(`/${node.source}/${node.flags}`);
    case "upload-variable":
      return node.source;
    case "template":
      return `"${node.parts.map((part) => (typeof part === "string" ? escapeString(part) : printBuildkite(part))).join("")}"`;
    case "not":
      return `!${printOperand(node.operand)}`;
    case "compare":
      return `${printOperand(node.left)} ${node.operator} ${printOperand(node.right)}`;
    case "and":
    case "or": {
      const operands = node.operands.map((operand) =>
        operand.kind === "and" || operand.kind === "or" ? printOperand(operand) : printBuildkite(operand),
      );
      return operands.join(node.kind === "and" ? " && " : " || ");
    }
    default:
      throw new Unsupported(`Buildkite's conditions have no ${node.kind} expression. Compare plain values instead.`);
  }
}

function printOperand(node: Node): string {
  return ["and", "or", "compare", "not"].includes(node.kind) ? `(${printBuildkite(node)})` : printBuildkite(node);
}

function printLiteral(value: Json): string {
  if (typeof value === "string") return `"${escapeString(value)}"`;
  if (value === null || typeof value === "boolean" || Number.isInteger(value)) return String(value);
  throw new Unsupported(
    `Buildkite's conditions take text, integers, true, false and null, not ${JSON.stringify(value)}.`,
  );
}

function escapeString(text: string): string {
  return escapeForUpload(text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n"));
}
