import { counted } from "../common/counted";
import { unique } from "../common/objects";
import type { PipelineNode } from "../model/nodes";
import { firstTarget, type Pipeline } from "../model/pipeline";
import { everyMachine } from "../model/plan/machines";
import type { Runner } from "../model/runner";
import { cellsOf } from "../model/plan/cells";
import { Facts } from "../expr/evaluate/facts";
import { StepOrder } from "../model/step-order";
import { workOf } from "../model/step-work";

// Mermaid finds these three keywords even inside quotes.
const MERMAID_SYNTAX = /["#&<>`$\\%]|d(?=irection\s)|s(?=tyle.*:)|c(?=lassDef.*:)/g;

/** A Mermaid flowchart of the lanes: GPU lanes stand out, and those with a condition have a dashed border. */
export function toMermaid(pipeline: Pipeline, runners: readonly Runner[] = []): string {
  const order = new StepOrder(pipeline.nodes);
  const names = new Map(order.nodes.map((node, place) => [node, `n${place}`]));
  const fleet = { target: firstTarget(pipeline), runners };
  const classes: Record<"gpu" | "conditional", string[]> = { gpu: [], conditional: [] };

  const draw = (node: PipelineNode, indent: string): string[] => {
    const [name, id] = [names.get(node) ?? "", order.idOf(node)];
    if (node.kind === "group")
      return [
        `${indent}subgraph ${name}[${label([id])}]`,
        ...node.nodes.flatMap((inner) => draw(inner, `${indent}  `)),
        `${indent}end`,
      ];
    if (node.kind === "wait") return [`${indent}${name}((${label(["wait"])}))`];
    const work = node.kind === "lane" ? node : workOf(id, node, pipeline);
    const gpus = Math.max(0, ...everyMachine(work, new Facts(), fleet).map((machine) => machine.gpus));
    const cells = cellsOf(work, new Facts());
    const notes = [
      gpus > 0 && counted(gpus, "GPU"),
      work.matrix && (cells ? counted(cells.length, "cell") : "computed matrix"),
    ];
    if (gpus > 0) classes.gpu.push(name);
    if (isConditional(node)) classes.conditional.push(name);
    const text = label([id, notes.filter(Boolean).join(", ")]);
    if (node.kind === "block" || node.kind === "input") return [`${indent}${name}{{${text}}}`];
    return [node.kind === "lane" && node.call ? `${indent}${name}[[${text}]]` : `${indent}${name}[${text}]`];
  };

  const shapes = pipeline.nodes.flatMap((node) => draw(node, "  "));
  const edges = order.nodes.flatMap((node) =>
    unique(order.dependenciesOf(node).map((need) => need.node)).map(
      (need) => `  ${names.get(need)} --> ${names.get(node)}`,
    ),
  );
  const styles = { gpu: "fill:#76b900,stroke:#3b5c00,color:#000", conditional: "stroke-dasharray:5 3" };
  const styling = (["gpu", "conditional"] as const).flatMap((kind) =>
    classes[kind].length > 0
      ? [`  classDef ${kind} ${styles[kind]}`, `  class ${classes[kind].join(",")} ${kind}`]
      : [],
  );
  return ["flowchart LR", ...shapes, ...edges, ...styling].join("\n");
}

function isConditional(node: PipelineNode): boolean {
  if (node.kind !== "lane") return [node.when, node.attributes.branches, node.attributes.if_changed].some(Boolean);
  return !node.role && [node.when, node.paths, node.optional].some(Boolean);
}

/** Mermaid reads "#" and a number as that character, whatever it would otherwise mean. */
function label(lines: readonly string[]): string {
  const escape = (line: string): string => line.replace(MERMAID_SYNTAX, (sign) => `#${sign.charCodeAt(0)};`);
  return `"${lines.filter(Boolean).map(escape).join("<br>")}"`;
}
