import type { AnyNode, Identifier, MemberExpression, Program } from "acorn";
import { childrenOf, isFunction, nameOf } from "../sources/syntax";
import { Variables } from "./variables";

/**
 * The most that running a file can do.
 * - `pure`: what it gives follows from its text and its imports.
 * - `reads`: it also looks outside, as at the environment, the disk or the clock.
 * - `writes`: it may change what another file sees, or print. Whatever is not understood counts as this.
 */
export type Conduct = "pure" | "reads" | "writes";

const PURE_GLOBALS =
  /^(undefined|NaN|Infinity|String|Number|Boolean|Map|Set|(Type|Range)?Error|structuredClone|parseInt|parseFloat|(en|de)codeURI(Component)?|JSON\.\w+|Math\.(?!random)\w+|(String|Number)\.\w+|Array(\.(from|of|isArray))?|Object\.(keys|values|entries|fromEntries|freeze|hasOwn))$/;
const READING_GLOBALS = /^(process\.(env|argv|platform|arch|cwd)|__dirname|__filename|Date(\.\w+)?|Math\.random|URL)$/;
const READING_IMPORTS = /^(node:)?(path|os|url)$/;
const READING_FUNCTIONS = new Set(["readFileSync", "readdirSync", "existsSync", "readFile", "readdir"]);

const CHANGING = /^(push|pop|shift|unshift|splice|sort|reverse|fill|copyWithin|add|set|delete|clear|call|apply|bind)$/;
// An iterator changes with each use.
const ITERATING = /^(keys|values|entries|matchAll)$/;
// Each leads to what every file shares.
const REFLECTING = /^(constructor|prototype|__\w+__)$/;
const READING = /^(localeCompare|toLocale\w+|stack)$/;

/** `program` comes from esbuild, which renames every variable that hides another, or a global that is in use. */
export function conductOf(program: Program): Conduct {
  const judge = new Judge(program);
  judge.visit(program, program, undefined);
  return judge.conduct;
}

class Judge {
  conduct: Conduct = "pure";
  private readonly variables: Variables;
  /** What a loop or a spread goes through at once, so that nothing else can. */
  private readonly usedUp = new Set<AnyNode>();

  constructor(program: Program) {
    this.variables = new Variables(program);
  }

  visit(node: AnyNode, scope: AnyNode, parent: AnyNode | undefined): void {
    if (node.type === "ForOfStatement") this.usedUp.add(node.right);
    if (node.type === "SpreadElement") this.usedUp.add(node.argument);
    switch (node.type) {
      case "ImportDeclaration":
      case "ExportAllDeclaration":
      case "ExportNamedDeclaration":
        if (node.source) return this.note(conductOfImport(node));
        break;
      case "Identifier":
        if (!this.variables.declared.has(node.name)) this.noteGlobal(node.name);
        return;
      case "MemberExpression":
        if (node.object.type === "Identifier" && !this.variables.declared.has(node.object.name))
          return this.noteGlobal(`${node.object.name}.${nameOf(node)}`);
        this.noteMember(node, scope, parent);
        break;
      case "Property":
        if (parent?.type === "ObjectPattern" && REFLECTING.test(nameOf(node) ?? "")) this.note("writes");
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
    const inner = isFunction(node) ? node : scope;
    for (const child of childrenOf(node)) this.visit(child, inner, node);
  }

  private noteMember(member: MemberExpression, scope: AnyNode, parent: AnyNode | undefined): void {
    const name = nameOf(member);
    if (READING.test(name ?? "")) this.note("reads");
    if (REFLECTING.test(name ?? "")) this.note("writes");
    // Otherwise it is data, such as an output named "push".
    if (!mayRun(member, parent)) return;
    if (name === undefined) return isCalled(member, parent) ? this.note("writes") : undefined;
    if (ITERATING.test(name) && !this.usedUp.has(parent!)) this.note("writes");
    if (!CHANGING.test(name)) return;
    // Such as docker.push(): the library's values are frozen.
    const isLibrarys = member.object.type === "Identifier" && this.variables.fromLibrary.has(member.object.name);
    const changesOwn = isCalled(member, parent) && this.variables.isMadeIn(member.object, scope);
    if (!isLibrarys && !changesOwn) this.note("writes");
  }

  private noteWrite(target: AnyNode, scope: AnyNode): void {
    const isOwn =
      target.type === "Identifier"
        ? this.variables.isLocal(target.name, scope)
        : target.type === "MemberExpression" && this.variables.isMadeIn(target.object, scope);
    if (!isOwn) this.note("writes");
  }

  private noteGlobal(name: string): void {
    if (!PURE_GLOBALS.test(name)) this.note(READING_GLOBALS.test(name) ? "reads" : "writes");
  }

  private note(conduct: Conduct): void {
    if (this.conduct === "pure" || conduct === "writes") this.conduct = conduct;
  }
}

function isCalled(member: AnyNode, parent: AnyNode | undefined): boolean {
  if (parent?.type === "TaggedTemplateExpression") return parent.tag === member;
  return parent?.type === "CallExpression" && parent.callee === member;
}

/** A method needs its object, which it also gets in `names.forEach(seen.add, seen)`. */
function mayRun(member: MemberExpression, parent: AnyNode | undefined): boolean {
  const isBeforeThis =
    parent?.type === "CallExpression" &&
    parent.callee.type === "MemberExpression" &&
    parent.arguments.at(-2) === member;
  return isBeforeThis || isCalled(member, parent);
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

function isArgumentOfReplace(parent: AnyNode | undefined): boolean {
  return parent?.type === "CallExpression" && /^(replace|replaceAll|match|split)$/.test(nameOf(parent.callee) ?? "");
}
