import type { AnyNode, Identifier, Program, VariableDeclarator } from "acorn";
import { childrenOf, isFunction, nameOf, namesIn } from "../sources/syntax";

/** A file's variables, and which function has each. A scope is a function or the program. */
export class Variables {
  readonly declared = new Set<string>();
  readonly fromLibrary = new Set<string>();
  /** Each scope's own variables, and whether one always holds a collection made there. */
  private readonly locals = new Map<AnyNode, Map<string, boolean>>();

  constructor(program: Program) {
    this.declare(program, program);
  }

  isLocal(name: string, scope: AnyNode): boolean {
    return this.locals.get(scope)?.has(name) === true;
  }

  /** A change to what the running function has made leaves nothing behind for the next call to find. */
  isMadeIn(value: AnyNode, scope: AnyNode): boolean {
    return value.type === "Identifier" ? this.locals.get(scope)?.get(value.name) === true : isNew(value);
  }

  private declare(node: AnyNode, scope: AnyNode): void {
    if (node.type === "ImportDeclaration")
      for (const { local } of node.specifiers) {
        this.declared.add(local.name);
        if (node.source.value === "lanewright") this.fromLibrary.add(local.name);
      }
    if (node.type === "VariableDeclaration")
      for (const { id, init } of node.declarations)
        this.add(id, scope, node.kind === "const" && id.type === "Identifier" && !!init && isNew(init));
    if (node.type === "CatchClause") this.add(node.param, scope);
    if (isFunction(node)) {
      this.add(node.id, scope);
      for (const parameter of node.params) this.add(parameter, node);
    }
    for (const child of childrenOf(node)) this.declare(child, isFunction(node) ? node : scope);
    const filler = node.type === "VariableDeclarator" && enumFillerOf(node);
    if (filler) this.locals.get(filler.fill)!.set(filler.parameter, true);
  }

  private add(pattern: AnyNode | null | undefined, scope: AnyNode, holdsNew = false): void {
    const locals = this.locals.get(scope) ?? new Map<string, boolean>();
    this.locals.set(scope, locals);
    for (const name of namesIn(pattern)) {
      this.declared.add(name);
      // Two blocks may each declare the name.
      locals.set(name, holdsNew && locals.get(name) !== false);
    }
  }
}

function isNew(value: AnyNode): boolean {
  if (value.type === "NewExpression") return /^(Map|Set)$/.test((value.callee as Identifier).name);
  if (value.type === "CallExpression" && value.callee.type === "MemberExpression") {
    const called = `${(value.callee.object as Identifier).name}.${nameOf(value.callee)}`;
    return /^(Object\.(keys|values|entries)|Array\.from)$/.test(called);
  }
  return value.type === "ArrayExpression" || value.type === "ObjectExpression";
}

/** esbuild writes an enum as `var Size = ((Size2) => { Size2["Small"] = …; return Size2; })(Size || {})`. */
function enumFillerOf({ id, init }: VariableDeclarator): { fill: AnyNode; parameter: string } | undefined {
  if (init?.type !== "CallExpression" || init.callee.type !== "ArrowFunctionExpression") return undefined;
  const [[parameter], [given]] = [init.callee.params, init.arguments];
  const startsEmpty =
    given?.type === "LogicalExpression" &&
    given.left.type === "Identifier" &&
    given.left.name === (id as Identifier).name &&
    given.right.type === "ObjectExpression";
  return startsEmpty && parameter?.type === "Identifier" ? { fill: init.callee, parameter: parameter.name } : undefined;
}
