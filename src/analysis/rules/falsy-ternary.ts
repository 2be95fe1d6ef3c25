import { knownTruth } from "../../expr/logic";
import { isExpression, type Node } from "../../expr/node";
import { visitData } from "../../expr/walk";
import type { Declared } from "../../model/declared";
import { lanesOf } from "../../model/nodes";
import { flattenSteps } from "../../model/step";
import { quote, yamlKeyOf } from "../describe";
import type { Hit, Rule } from "../rule";

export const falsyTernary: Rule<"falsy-ternary"> = {
  id: "falsy-ternary",
  summary: "a && b || c where b is a falsy literal",
  *find({ declared }) {
    yield* hitsIn({ ...declared, nodes: undefined, problems: undefined }, []);
    for (const lane of lanesOf(declared.nodes)) {
      yield* hitsIn({ ...lane, steps: undefined, heldBack: undefined }, [lane]);
      for (const step of flattenSteps(lane.steps)) yield* hitsIn(step, [lane, step]);
    }
  },
};

function hitsIn(part: object, within: readonly Declared[]): Hit[] {
  const hits: Hit[] = [];
  const search = (data: unknown, key: readonly string[]): void =>
    visitData(data, (node) => {
      const lost = lostChoice(node);
      if (!lost) return;
      hits.push({
        // In a condition, `&& false` may be there to switch one branch off.
        severity: key[0] === "if" ? "warning" : "error",
        within,
        key,
        message: `${quote(node)} never gives ${quote(lost)}: that counts as false, so what follows || is taken whatever the test says.`,
        fix: "Turn the test round, so that the falsy value comes last. In a definition, use ifElse().",
      });
    });
  for (const [field, data] of Object.entries(part)) {
    if (typeof data !== "object" || data === null) continue;
    const key = yamlKeyOf(field);
    if (isExpression(data) || !["env", "with", "outputs"].includes(field)) search(data, key);
    else for (const [name, value] of Object.entries(data)) search(value, [...key, name]);
  }
  return hits;
}

/** Where the last resort is falsy too, the result may be as good as the one that was meant. */
function lostChoice(node: Node): Node | undefined {
  if (node.kind !== "or" || knownTruth(node.operands.at(-1)!) === false) return undefined;
  const choices = node.operands
    .slice(0, -1)
    .flatMap((operand) => (operand.kind === "and" ? operand.operands.slice(-1) : []));
  return choices.find((choice) => knownTruth(choice) === false);
}
