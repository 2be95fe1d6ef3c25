import { createRequire } from "node:module";
import { freeName } from "../common/names";
import { identifierFor } from "./code/names";

// An import would first scan all of the compiler for its exports.
const { IndentationText, Node, Project, SyntaxKind }: typeof import("ts-morph") = createRequire(import.meta.url)(
  "ts-morph",
);

/** A config with these files of `ci/` imported and listed, or undefined if it has no one `pipelines` to add them to. */
export function registerPipelines(config: string, names: readonly string[]): string | undefined {
  const project = new Project({
    useInMemoryFileSystem: true,
    skipLoadingLibFiles: true,
    manipulationSettings: { indentationText: IndentationText.TwoSpaces },
  });
  const file = project.createSourceFile("config.ts", config);
  const found = file
    .getDescendants()
    .filter(
      (node) =>
        (Node.isPropertyAssignment(node) || Node.isShorthandPropertyAssignment(node)) &&
        /^["']?pipelines["']?$/.test(node.getName()),
    );
  const [property] = found;
  if (!property || found.length > 1) return undefined;

  const taken = new Set(file.getDescendantsOfKind(SyntaxKind.Identifier).map((identifier) => identifier.getText()));
  const imports = names.map((name) => {
    const defaultImport = freeName(
      identifierFor(name === "pipeline" ? "main pipeline" : name, "pipeline"),
      "",
      (wanted) => taken.has(wanted),
    );
    taken.add(defaultImport);
    return { defaultImport, moduleSpecifier: `./ci/${name}` };
  });
  const added = imports.map(({ defaultImport }) => defaultImport);
  const value = Node.isPropertyAssignment(property) ? property.getInitializerOrThrow() : undefined;
  if (Node.isArrayLiteralExpression(value)) value.addElements(added);
  else property.replaceWithText(`pipelines: [...${value?.getText() ?? "pipelines"}, ${added.join(", ")}]`);
  file.addImportDeclarations(imports);
  return file.getFullText();
}
