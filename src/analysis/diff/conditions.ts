import { checksStatus, conjuncts } from "../../expr/logic";
import { type Expression, join, type Node } from "../../expr/node";
import { sourceOf } from "../../model/describe";
import { code } from "./markdown";

/**
 * The clause for an `if` that only gains or only loses some of the tests that must all hold.
 * Lanes with different conditions then share it, and a long condition does not bury it.
 */
export function conditionChange(before: Expression | undefined, after: Expression | undefined): string | undefined {
  // The first status function widens a condition, whatever it is joined to.
  if (!before || !after || checksStatus(before.$node) !== checksStatus(after.$node)) return undefined;
  const [gained, lost] = [testsBeyond(after.$node, before.$node), testsBeyond(before.$node, after.$node)];
  if (gained.length > 0 && lost.length === 0) return `${code("if")} now also requires ${codeOf(gained)}`;
  if (lost.length > 0 && gained.length === 0) return `${code("if")} no longer requires ${codeOf(lost)}`;
  return undefined;
}

function testsBeyond(condition: Node, other: Node): Node[] {
  const known = new Set(conjuncts(other).map(sourceOf));
  return conjuncts(condition).filter((test) => !known.has(sourceOf(test)));
}

function codeOf(tests: readonly Node[]): string {
  return code(sourceOf(join("and", tests)));
}
