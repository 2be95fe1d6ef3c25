import type { AnyNode, Identifier, ImportDeclaration, Program } from "acorn";
import { nameOf, namesUsedIn, parseJavaScript } from "../sources/syntax";

/** An entry of the config's `pipelines` that is nothing but an imported name. */
export interface Listed {
  readonly place: number;
  readonly specifier: string;
  readonly exportName: string;
  readonly element: Identifier;
  readonly declaration: ImportDeclaration;
}

/** The JavaScript of a config that ends in `export default defineConfig({ pipelines: [a, b] })`. Any other lists nothing. */
export class Listing {
  readonly entries: Listed[] = [];
  private readonly program: Program;

  constructor(private readonly code: string) {
    this.program = parseJavaScript(code);
    const imports = importsOf(this.program);
    for (const [place, element] of pipelinesIn(this.program, imports).entries()) {
      // The places behind it are known only at run time.
      if (element?.type === "SpreadElement") break;
      const imported = element?.type === "Identifier" && imports.get(element.name);
      if (imported) this.entries.push({ ...imported, place, element });
    }
  }

  /** The config with 0 for these entries, and without the imports that only they need. Nothing moves, so its source map holds. */
  without(entries: readonly Listed[]): string {
    const used = namesUsedIn(this.program, new Set(entries.map(({ element }) => element)));
    const characters = this.code.split("");
    for (const { element, declaration } of entries) {
      characters.fill(" ", element.start, element.end);
      characters[element.start] = "0";
      if (declaration.specifiers.some(({ local }) => used.has(local.name))) continue;
      for (let at = declaration.start; at < declaration.end; at++) if (characters[at] !== "\n") characters[at] = " ";
    }
    return characters.join("");
  }
}

type Imports = Map<string, Pick<Listed, "specifier" | "exportName" | "declaration">>;

function importsOf({ body }: Program): Imports {
  const imports: Imports = new Map();
  for (const declaration of body.filter((node) => node.type === "ImportDeclaration"))
    for (const one of declaration.specifiers) {
      const exportName = one.type === "ImportSpecifier" ? (one.imported as Identifier).name : "default";
      if (one.type !== "ImportNamespaceSpecifier" && exportName !== undefined)
        imports.set(one.local.name, { specifier: String(declaration.source.value), exportName, declaration });
    }
  return imports;
}

/** esbuild writes a default export as `var x = …; export { x as default };`. It counts only as the file's last act. */
function pipelinesIn({ body }: Program, imports: Imports): (AnyNode | null)[] {
  const [last, exports] = body.slice(-2);
  if (last?.type !== "VariableDeclaration" || exports?.type !== "ExportNamedDeclaration") return [];
  const { id, init } = last.declarations.at(-1)!;
  const exported = exports.specifiers.find((one) => (one.exported as Identifier).name === "default");
  if ((exported?.local as Identifier | undefined)?.name !== (id as Identifier).name) return [];
  const callee = init?.type === "CallExpression" ? imports.get((init.callee as Identifier).name) : undefined;
  const isDefined = callee?.specifier === "lanewright" && callee.exportName === "defineConfig";
  const config = isDefined && init?.type === "CallExpression" ? init.arguments[0] : init;
  if (config?.type !== "ObjectExpression") return [];
  // A later spread or computed key could replace the list.
  const list = config.properties.findLast((property) => (nameOf(property) ?? "pipelines") === "pipelines");
  return list?.type === "Property" && !list.computed && list.value.type === "ArrayExpression"
    ? list.value.elements
    : [];
}
