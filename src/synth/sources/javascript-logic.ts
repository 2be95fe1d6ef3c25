import { type AnyNode, getLineInfo, type Identifier, type Program } from "acorn";
import { childrenOf, nameOf, parseJavaScript } from "./syntax";

/** JavaScript's own logic, applied to something that has a value only in CI. Its place is in the bundle. */
export interface Misuse {
  readonly line: number;
  readonly column: number;
  readonly message: string;
}

/** What a piece of code is certain to give: an expression, another of the library's values, or the library itself. */
type Kind = "expression" | "built" | "library" | undefined;
type Scope = Record<string, Kind>;

const GIVES_EXPRESSIONS = new Set([
  ..."github job strategy vars secrets env pr event buildkite".split(" "),
  ..."text ifElse all any constant always success failure cancelled".split(" "),
  ..."fromJSON toJSON join format hashFiles rawExpression".split(" "),
]);
const HOLDS_EXPRESSIONS = new Set(["outputs", "inputs", "result", "outcome", "conclusion"]);

const FIXES: Readonly<Record<string, string>> = {
  "&&": "Write a.and(b).",
  "||": "Write a.or(b).",
  "??": "Write a.or(b).",
  "!": "Write a.not().",
  "?:": "Write ifElse(test, a, b).",
  if: "Put the condition in when, or write ifElse(test, a, b).",
  "===": "Write a.is(b).",
  "!==": "Write a.isNot(b).",
};

// Strings are matched so that what is in them is not, and "|| (_" is how esbuild spells a template.
const STRING_OR_LOGIC = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(&&|\|\|(?! \(_)|\?|!|\bif \(|==)/g;

/**
 * To JavaScript an expression is an object, so `a && b` is just `b` and `!a` is false, and no value can tell that it
 * was tested. This follows names through a bundle instead, and reports only where it is certain.
 */
export function misusesIn(code: string, libraryUrl: string): Misuse[] {
  if (!hasLogic(code)) return [];
  const program = parseJavaScript(code);
  const reassigned = reassignedIn(program);
  const misuses: Misuse[] = [];

  function refuse(operand: AnyNode, operator: string, scope: Scope): void {
    if (kindOf(operand, scope) !== "expression") return;
    const { line, column } = getLineInfo(code, operand.start);
    const message = `JavaScript's ${operator} runs at synth, before this expression has a value. ${FIXES[operator]}`;
    misuses.push({ line, column: column + 1, message });
  }

  /** In `a && b`, `a` is tested in any case, and `b` if the whole is. */
  function refuseTest(test: AnyNode, operator: string, scope: Scope): void {
    if (test.type === "LogicalExpression") refuseTest(test.right, operator, scope);
    else refuse(test, operator, scope);
  }

  function visit(node: AnyNode, outer: Scope, isOption: boolean): void {
    const scope: Scope = "params" in node || node.type === "BlockStatement" ? Object.create(outer) : outer;
    if (node.type === "LogicalExpression") refuseTest(node.left, node.operator, scope);
    if (node.type === "UnaryExpression" && node.operator === "!") refuseTest(node.argument, "!", scope);
    if (node.type === "ConditionalExpression") refuseTest(node.test, "?:", scope);
    if (node.type === "IfStatement") refuseTest(node.test, "if", scope);
    if (node.type === "BinaryExpression" && /^[!=]==?$/.test(node.operator) && isPlainLiteral(node.right))
      refuse(node.left, node.operator.padEnd(3, "="), scope);
    if (node.type === "ImportDeclaration" && node.source.value === libraryUrl)
      for (const one of node.specifiers)
        scope[one.local.name] =
          one.type === "ImportSpecifier" ? kindOfExport((one.imported as Identifier).name) : "library";
    // An option that is a function gets { matrix }.
    if (isOption && "params" in node && node.params[0]?.type === "ObjectPattern")
      for (const one of node.params[0].properties)
        if (one.type === "Property" && nameOf(one) === "matrix" && one.value.type === "Identifier")
          scope[one.value.name] = "expression";

    const holdsOptions =
      node.type === "CallExpression"
        ? kindOf(node.callee, scope) === "built"
        : isOption && (node.type === "ObjectExpression" || node.type === "Property");
    for (const child of childrenOf(node))
      visit(child, scope, holdsOptions && (node.type !== "CallExpression" || child.type === "ObjectExpression"));
    if (node.type === "VariableDeclarator" && node.id.type === "Identifier")
      scope[node.id.name] = node.init && !reassigned.has(node.id.name) ? kindOf(node.init, scope) : undefined;
  }

  visit(program, Object.create(null), false);
  return misuses;
}

function kindOf(node: AnyNode, scope: Scope): Kind {
  if (node.type === "Identifier") return scope[node.name];
  if (node.type === "CallExpression") return kindOf(node.callee, scope);
  // Calling it gives what its body does.
  if (node.type === "ArrowFunctionExpression") return kindOf(node.body, scope);
  if (node.type !== "MemberExpression") return undefined;
  const [owner, name = ""] = [kindOf(node.object, scope), nameOf(node)];
  if (owner === "library") return kindOfExport(name);
  if (name.startsWith("$") || (owner === "built" && name === "model")) return undefined;
  return owner === "built" && HOLDS_EXPRESSIONS.has(name) ? "expression" : owner;
}

function kindOfExport(name: string): Kind {
  return GIVES_EXPRESSIONS.has(name) ? "expression" : "built";
}

function isPlainLiteral(node: AnyNode): boolean {
  return node.type === "Literal" && node.value !== null;
}

function hasLogic(code: string): boolean {
  // esbuild's own helpers stand above the first file's comment.
  for (const [, logic] of code.slice(code.indexOf("\n// ")).matchAll(STRING_OR_LOGIC)) if (logic) return true;
  return false;
}

/** In a bundle, a top-level `const` and `let` are both `var`. */
function reassignedIn(program: Program): Set<string> {
  const names = new Set<string>();
  const collect = (node: AnyNode): void => {
    if (node.type === "AssignmentExpression" && node.left.type === "Identifier") names.add(node.left.name);
    childrenOf(node).forEach(collect);
  };
  collect(program);
  return names;
}
