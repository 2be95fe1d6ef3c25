import type { AnyNode, Expression, Identifier, MemberExpression, Program } from "acorn";
import { childrenOf, nameOf, rootOf } from "../sources/syntax";

/**
 * The most that running a file can do.
 * - `pure`: what it gives follows from its text and its imports.
 * - `reads`: it also looks outside, as at the environment, the disk or the clock.
 * - `writes`: it may change what another file sees. Whatever is not understood counts as this.
 */
export type Conduct = "pure" | "reads" | "writes";

const PURE_GLOBALS =
  /^(undefined|NaN|Infinity|String|Number|Boolean|Map|Set|Error|parseInt|parseFloat|(en|de)codeURI(Component)?|JSON\.\w+|Math\.(?!random)\w+|(String|Number)\.\w+|Array(\.(from|of|isArray))?|Object\.(keys|values|entries|fromEntries|freeze|hasOwn))$/;
const READING_GLOBALS = /^(process\.(env|argv|platform|arch|cwd)|console\.\w+|Date(\.\w+)?|Math\.random|URL)$/;
const READING_IMPORTS = /^(node:)?(path|os|url)$/;
const READING_FUNCTIONS = new Set(["readFileSync", "readdirSync", "existsSync", "readFile", "readdir"]);

// Methods that change their object, that make an iterator which does, or that lead to either.
const CHANGING =
  /^(push|pop|shift|unshift|splice|sort|reverse|fill|copyWithin|add|set|delete|clear|keys|values|entries|matchAll|call|apply|bind|constructor|prototype|__\w+__)$/;
const READING = /^(localeCompare|toLocale\w+|stack)$/;

/** `program` comes from esbuild, which renames every variable that hides another, or a global that is in use. */
export function conductOf(program: Program): Conduct {
  const judge = new Judge(program);
  judge.visit(program, program, undefined);
  return judge.conduct;
}

class Judge {
  conduct: Conduct = "pure";
  private readonly declared = new Set<string>();
  private readonly fromLibrary = new Set<string>();
  /** Each function's own variables, and whether one always holds a collection made there. */
  private readonly locals = new Map<AnyNode, Map<string, boolean>>();

  constructor(program: Program) {
    this.declare(program, program);
  }

  visit(node: AnyNode, scope: AnyNode, parent: AnyNode | undefined): void {
    switch (node.type) {
      case "ImportDeclaration":
      case "ExportAllDeclaration":
      case "ExportNamedDeclaration":
        if (node.source) return this.note(conductOfImport(node));
        break;
      case "Identifier":
        if (!this.declared.has(node.name)) this.noteGlobal(node.name);
        return;
      case "MemberExpression":
        if (node.object.type === "Identifier" && !this.declared.has(node.object.name))
          return this.noteGlobal(`${node.object.name}.${nameOf(node)}`);
        this.noteMember(node, scope, parent);
        break;
      case "Property":
        if (parent?.type === "ObjectPattern" && CHANGING.test(nameOf(node) ?? "")) this.note("writes");
        break;
      case "AssignmentExpression":
      case "ForOfStatement":
      case "ForInStatement":
        if (node.left.type !== "VariableDeclaration") this.noteWrite(node.left, scope);
        break;
      case "UpdateExpression":
      case "UnaryExpression":
        if (node.type === "UpdateExpression" || node.operator === "delete") this.noteWrite(node.argument, scope);
        break;
      case "Literal":
        // Such a pattern remembers where it stopped, which matters once it has a name.
        if (/[gy]/.test(node.regex?.flags ?? "") && !isArgumentOfReplace(parent)) this.note("writes");
        break;
      case "MetaProperty":
        return this.note("reads");
      case "ImportExpression":
      case "YieldExpression":
      case "ThisExpression":
      case "ClassBody":
        return this.note("writes");
      case "AwaitExpression":
        // Others run while it waits, so its order among them counts.
        this.note(scope.type === "Program" ? "reads" : "writes");
        break;
    }
    const inner = "params" in node ? node : scope;
    for (const child of childrenOf(node)) this.visit(child, inner, node);
  }

  private noteMember(member: MemberExpression, scope: AnyNode, parent: AnyNode | undefined): void {
    const name = nameOf(member);
    const isCalled = parent?.type === "CallExpression" && parent.callee === member;
    if (name !== undefined && READING.test(name)) this.note("reads");
    if (name === undefined ? !isCalled : !CHANGING.test(name)) return;
    // Such as docker.push(): the library's values are frozen.
    const isLibrarys = member.object.type === "Identifier" && this.fromLibrary.has(member.object.name);
    const changesOwn = isCalled && !/^(keys|values|entries)$/.test(name ?? "keys") && this.owns(member.object, scope);
    if (!isLibrarys && !changesOwn) this.note("writes");
  }

  private noteWrite(target: AnyNode, scope: AnyNode): void {
    const isOwn =
      target.type === "Identifier"
        ? this.locals.get(scope)?.has(target.name)
        : target.type === "MemberExpression" && this.owns(target.object, scope);
    if (!isOwn) this.note("writes");
  }

  /** A change to what the running function has made leaves nothing behind for the next call to find. */
  private owns(value: AnyNode, scope: AnyNode): boolean {
    return value.type === "Identifier" ? this.locals.get(scope)?.get(value.name) === true : isNew(value);
  }

  private noteGlobal(name: string): void {
    if (!PURE_GLOBALS.test(name)) this.note(READING_GLOBALS.test(name) ? "reads" : "writes");
  }

  private note(conduct: Conduct): void {
    if (this.conduct === "pure" || conduct === "writes") this.conduct = conduct;
  }

  private declare(node: AnyNode, scope: AnyNode): void {
    const inner = "params" in node ? node : scope;
    const add = (pattern: AnyNode | null | undefined, owner: AnyNode, holdsNew = false): void => {
      const locals = this.locals.get(owner) ?? new Map<string, boolean>();
      this.locals.set(owner, locals);
      for (const name of namesIn(pattern)) {
        this.declared.add(name);
        // Two blocks may each declare the name.
        locals.set(name, holdsNew && locals.get(name) !== false);
      }
    };
    if (node.type === "ImportDeclaration")
      for (const { local } of node.specifiers) {
        this.declared.add(local.name);
        if (node.source.value === "lanewright") this.fromLibrary.add(local.name);
      }
    if (node.type === "VariableDeclaration")
      for (const { id, init } of node.declarations)
        add(id, scope, node.kind === "const" && id.type === "Identifier" && !!init && isNew(init));
    if (node.type === "CatchClause") add(node.param, scope);
    if ("params" in node) {
      add(node.id, scope);
      for (const parameter of node.params) add(parameter, node);
    }
    for (const child of childrenOf(node)) this.declare(child, inner);
  }
}

function conductOfImport(node: AnyNode & { source?: { value?: unknown } | null }): Conduct {
  const from = String(node.source?.value);
  // A file beside it is judged by itself.
  if (from === "lanewright" || from.startsWith(".")) return "pure";
  const onlyReads =
    node.type === "ImportDeclaration" &&
    /^(node:)?fs(\/promises)?$/.test(from) &&
    node.specifiers.every(
      (one) => one.type === "ImportSpecifier" && READING_FUNCTIONS.has((one.imported as Identifier).name),
    );
  return onlyReads || READING_IMPORTS.test(from) ? "reads" : "writes";
}

function isNew(value: AnyNode): boolean {
  if (value.type === "NewExpression") return /^(Map|Set)$/.test((value.callee as Identifier).name);
  if (value.type === "CallExpression")
    return rootOf(value.callee as Expression)?.name === "Object" && nameOf(value.callee) === "keys";
  return value.type === "ArrayExpression" || value.type === "ObjectExpression";
}

function isArgumentOfReplace(parent: AnyNode | undefined): boolean {
  return parent?.type === "CallExpression" && /^(replace|replaceAll|match|split)$/.test(nameOf(parent.callee) ?? "");
}

function namesIn(pattern: AnyNode | null | undefined): string[] {
  if (!pattern) return [];
  if (pattern.type === "Identifier") return [pattern.name];
  if (pattern.type === "AssignmentPattern") return namesIn(pattern.left);
  if (pattern.type === "Property") return namesIn(pattern.value);
  return childrenOf(pattern).flatMap(namesIn);
}
