import { unique } from "../common/objects";
import { labelIn } from "../expr/facts";
import { conjuncts, mapTests } from "../expr/logic";
import { type Node, pathOf } from "../expr/node";
import type { Lane } from "./lane";
import { expressionsIn, lanesOf, type PipelineNode } from "./nodes";

const DRAFT = ["github.event.pull_request.draft", "build.pull_request.draft"];

/** The labels that a pipeline's conditions ask about; "any" if one of them is known only at run time. */
export function labelsAskedFor(nodes: readonly PipelineNode[]): readonly string[] | "any" {
  const asked = expressionsIn(nodes).flatMap((node) => labelTestedBy(node) ?? []);
  const names = asked.flatMap((node) => (node.kind === "literal" ? [String(node.value)] : []));
  const called = lanesOf(nodes).map(({ call }) => call?.asksAbout?.labels ?? []);
  return names.length < asked.length || called.includes("any") ? "any" : unique([...names, ...called.flat()]);
}

/** Whether its condition is that the added label is not a certain one. */
export function isForOtherLabels({ when }: Lane): boolean {
  // Rebuilding turns a negated == into !=.
  const tests = when ? conjuncts(when.$node).map((test) => mapTests(test, (same) => same)) : [];
  return tests.some((test) => test.kind === "compare" && test.operator === "!=" && labelTestedBy(test) !== undefined);
}

/** A lane that was skipped for a draft counts as passed, so the end of the draft has to start a run. */
export function asksAboutDrafts(nodes: readonly PipelineNode[]): boolean {
  const isAskedInCall = lanesOf(nodes).some(({ call }) => call?.asksAbout?.drafts);
  return isAskedInCall || expressionsIn(nodes).some((node) => DRAFT.includes(pathOf(node) ?? ""));
}

function labelTestedBy(node: Node): Node | undefined {
  return node.kind === "compare" && pathOf(node.left) === "github.event.label.name" ? node.right : labelIn(node);
}
