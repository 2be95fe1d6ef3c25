import { type AnyNode, type Identifier, parse, type Program } from "acorn";

export function parseJavaScript(code: string): Program {
  return parse(code, { ecmaVersion: "latest", sourceType: "module" });
}

/** The nodes right inside one. An identifier among them is a variable: the names of keys, labels and exports are left out. */
export function childrenOf(node: AnyNode): AnyNode[] {
  const children: AnyNode[] = [];
  for (const key in node) {
    const value: unknown = node[key as keyof AnyNode];
    const isName = key === "key" || key === "property" ? !(node as { computed?: boolean }).computed : NAMES.has(key);
    if (isName || typeof value !== "object") continue;
    if (Array.isArray(value)) children.push(...value.filter(isNode));
    else if (isNode(value)) children.push(value);
  }
  return children;
}

const NAMES = new Set(["label", "exported", "imported", "meta"]);

function isNode(value: unknown): value is AnyNode {
  return typeof (value as AnyNode | null)?.type === "string";
}

/** The `b` of `a.b`, `a["b"]` and `{ b: … }`. Undefined where it is worked out at run time. */
export function nameOf(node: AnyNode): string | undefined {
  if (node.type !== "MemberExpression" && node.type !== "Property") return undefined;
  const key = node.type === "Property" ? node.key : node.property;
  if (key.type === "Literal") return String(key.value);
  return !node.computed && key.type === "Identifier" ? key.name : undefined;
}

/** The `a` of `a.b().c`. */
export function rootOf(node: AnyNode): Identifier | undefined {
  if (node.type === "MemberExpression") return rootOf(node.object);
  if (node.type === "CallExpression") return rootOf(node.callee);
  return node.type === "Identifier" ? node : undefined;
}
