import type { AnyNode, Identifier, ImportDeclaration } from "acorn";
import { isFunction, nameOf, namesIn } from "./syntax";

/** What a piece of code is certain to give: an expression, another of the library's values, or the library itself. */
export type Kind = "expression" | "built" | "library" | undefined;
/** Variables by their names. Its prototype is the scope around it. */
export type Scope = Record<string, Kind>;

const GIVES_EXPRESSIONS = new Set([
  ..."github job strategy vars secrets env pr event buildkite".split(" "),
  ..."text ifElse all any constant always success failure cancelled".split(" "),
  ..."fromJSON toJSON join format hashFiles rawExpression".split(" "),
]);
const HOLDS_EXPRESSIONS = new Set(["outputs", "inputs", "result", "outcome", "conclusion"]);
// What `buildkite` has beside its expressions.
const BUILDKITE_STEPS = new Set(["wait", "block", "input", "trigger", "command"]);

/** A function has the kind of what it returns. */
export function kindOf(node: AnyNode, scope: Scope): Kind {
  switch (node.type) {
    case "Identifier":
      return scope[node.name];
    case "CallExpression": {
      const kind = kindOf(node.callee, scope);
      return kind === "expression" && BUILDKITE_STEPS.has(nameOf(node.callee) ?? "") ? "built" : kind;
    }
    case "TaggedTemplateExpression":
      return kindOf(node.tag, scope);
    case "MemberExpression":
      return kindOfMember(kindOf(node.object, scope), nameOf(node) ?? "");
    case "ArrowFunctionExpression":
    case "FunctionDeclaration":
      return node.async ? undefined : kindOf(node.body, scopeInside(node, scope));
    case "BlockStatement": {
      const [first] = node.body;
      return first?.type === "ReturnStatement" && first.argument ? kindOf(first.argument, scope) : undefined;
    }
    default:
      return undefined;
  }
}

/** The same scope, unless the node opens one. */
export function scopeInside(node: AnyNode, outer: Scope): Scope {
  if (node.type === "BlockStatement") return Object.create(outer);
  if (!isFunction(node)) return outer;
  const scope: Scope = Object.create(outer);
  for (const parameter of node.params) bind(parameter, undefined, scope);
  return scope;
}

/** Gives the variables of a pattern their kinds, from that of the value which it takes apart. */
export function bind(pattern: AnyNode, kind: Kind, scope: Scope): void {
  if (pattern.type === "Identifier") scope[pattern.name] = kind;
  else if (pattern.type === "ObjectPattern") for (const part of pattern.properties) bind(part, kind, scope);
  else if (pattern.type === "Property") bind(pattern.value, kindOfMember(kind, nameOf(pattern) ?? ""), scope);
  else for (const name of namesIn(pattern)) scope[name] = undefined;
}

export function bindLibrary({ specifiers }: ImportDeclaration, scope: Scope): void {
  for (const one of specifiers)
    scope[one.local.name] =
      one.type === "ImportSpecifier" ? kindOfMember("library", (one.imported as Identifier).name) : "library";
}

function kindOfMember(owner: Kind, name: string): Kind {
  if (owner === "library") return GIVES_EXPRESSIONS.has(name) ? "expression" : "built";
  if (name.startsWith("$") || name in Object.prototype) return undefined;
  if (owner !== "built") return owner;
  if (name === "model") return undefined;
  return HOLDS_EXPRESSIONS.has(name) ? "expression" : "built";
}
