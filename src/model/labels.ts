import { unique } from "../common/objects";
import { type Node, pathOf } from "../expr/node";
import { visitData } from "../expr/walk";
import type { PipelineNode } from "./nodes";

/** The labels that a pipeline's conditions ask about; "any" if one of them is known only at run time. */
export function labelsAskedFor(nodes: readonly PipelineNode[]): readonly string[] | "any" {
  const asked: Node[] = [];
  visitData(nodes, (node) => {
    if (
      node.kind === "call" &&
      node.name === "contains" &&
      pathOf(node.args[0]!) === "github.event.pull_request.labels.*.name"
    )
      asked.push(node.args[1]!);
    if (node.kind === "compare" && pathOf(node.left) === "github.event.label.name") asked.push(node.right);
  });
  const names = asked.flatMap((node) => (node.kind === "literal" ? [String(node.value)] : []));
  return names.length < asked.length ? "any" : unique(names);
}
