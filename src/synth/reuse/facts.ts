import type { Program } from "acorn";
import { loaderFor } from "../sources/bundle";
import { esbuild } from "../sources/esbuild";
import { namesUsedIn, parseJavaScript } from "../sources/syntax";
import { type Conduct, conductOf } from "./conduct";

/** What follows from a source file's text. */
export interface SourceFacts {
  readonly conduct: Conduct;
  /** Only those of other source files. */
  readonly imports: readonly Import[];
}

/** The bundler drops an import that is not used, unless tsconfig.json says to keep it. */
type Import = readonly [specifier: string, isUsed: boolean];

export async function factsOf(path: string, text: string): Promise<SourceFacts> {
  const program = parseJavaScript(await asJavaScript(path, text));
  return { conduct: conductOf(program), imports: importsOf(program, loaderFor(path) === "ts") };
}

/** A file as JavaScript. Every import stays, since the project's tsconfig.json may say so. */
export async function asJavaScript(path: string, text: string, sourcemap: "inline" | false = false): Promise<string> {
  const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };
  const options = { loader: loaderFor(path), sourcefile: path, sourcemap, sourcesContent: false, tsconfigRaw };
  return (await esbuild().transform(text, { ...options, format: "esm" })).code;
}

function importsOf(program: Program, dropsUnused: boolean): Import[] {
  let used: Set<string> | undefined;
  return program.body.flatMap((node): Import[] => {
    const specifier = "source" in node ? String(node.source?.value) : "";
    if (!specifier.startsWith(".")) return [];
    if (!dropsUnused || node.type !== "ImportDeclaration" || node.specifiers.length === 0) return [[specifier, true]];
    return [[specifier, node.specifiers.some(({ local }) => (used ??= namesUsedIn(program)).has(local.name))]];
  });
}
