import { toList } from "../../common/objects";
import { knownTruth } from "../../expr/logic";
import { isExpression, type Node } from "../../expr/node";
import { visitData } from "../../expr/walk";
import { quote, yamlKeyOf } from "../describe";
import type { Hit, Rule } from "../rule";

export const falsyTernary: Rule<"falsy-ternary"> = {
  id: "falsy-ternary",
  summary: "a && b || c where b is a falsy literal",
  find({ declared, parts }) {
    const hits = hitsIn(declared, []);
    for (const within of parts) if (within[0].kind === "lane") hits.push(...hitsIn(within[1] ?? within[0], within));
    return hits;
  },
};

// These hold other parts, or no expression of the author's.
const PASSED_OVER = new Set(["nodes", "steps", "problems", "heldBack", "origin", "comments", "needs"]);

function hitsIn(part: object, within: Hit["within"]): Hit[] {
  const hits: Hit[] = [];
  for (const field in part) {
    const data: unknown = part[field as keyof object];
    if (typeof data !== "object" || data === null || PASSED_OVER.has(field)) continue;
    const faults = faultsIn(data);
    if (faults.length === 0) continue;
    const entries = !isExpression(data) && ["env", "with", "outputs"].includes(field) ? Object.entries(data) : [];
    for (const node of faults) {
      const name = entries.find(([, value]) => faultsIn(value).includes(node))?.[0];
      hits.push({
        // In a condition, `&& false` may be there to switch one branch off.
        severity: field === "when" ? "warning" : "error",
        within,
        key: [...yamlKeyOf(field), ...toList(name)],
        message: `${quote(node)} never gives ${quote(lostChoice(node)!)}: that counts as false, so what follows || is taken whatever the test says.`,
        fix: "Turn the test round, so that the falsy value comes last. In a definition, ifElse() does that.",
      });
    }
  }
  return hits;
}

function faultsIn(data: unknown): Node[] {
  const faults: Node[] = [];
  visitData(data, (node) => node.kind === "or" && lostChoice(node) && faults.push(node));
  return faults;
}

/** Where the last resort is falsy too, the result may be as good as the one that was meant. */
function lostChoice(node: Node): Node | undefined {
  if (node.kind !== "or" || knownTruth(node.operands.at(-1)!) === false) return undefined;
  const choices = node.operands
    .slice(0, -1)
    .flatMap((operand) => (operand.kind === "and" ? operand.operands.slice(-1) : []));
  return choices.find((choice) => knownTruth(choice) === false);
}
