import { unique } from "../common/objects";
import { type Node, pathOf } from "../expr/node";
import { lanesOf, type PipelineNode, visitExpressions } from "./nodes";

const DRAFT = ["github.event.pull_request.draft", "build.pull_request.draft"];

/** The labels that a pipeline's conditions ask about; "any" if one of them is known only at run time. */
export function labelsAskedFor(nodes: readonly PipelineNode[]): readonly string[] | "any" {
  const asked: Node[] = [];
  visitExpressions(nodes, (node) => {
    if (
      node.kind === "call" &&
      node.name === "contains" &&
      pathOf(node.args[0]!) === "github.event.pull_request.labels.*.name"
    )
      asked.push(node.args[1]!);
    if (node.kind === "compare" && pathOf(node.left) === "github.event.label.name") asked.push(node.right);
  });
  const names = asked.flatMap((node) => (node.kind === "literal" ? [String(node.value)] : []));
  const called = lanesOf(nodes).map(({ call }) => call?.asksAbout?.labels ?? []);
  return names.length < asked.length || called.includes("any") ? "any" : unique([...names, ...called.flat()]);
}

/** A lane that was skipped for a draft counts as passed, so the end of the draft has to start a run. */
export function asksAboutDrafts(nodes: readonly PipelineNode[]): boolean {
  let asks = lanesOf(nodes).some(({ call }) => call?.asksAbout?.drafts);
  visitExpressions(nodes, (node) => (asks ||= node.kind === "ref" && DRAFT.includes(pathOf(node)!)));
  return asks;
}
