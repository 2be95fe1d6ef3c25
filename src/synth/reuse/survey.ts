import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { digest, type Store } from "../cache";
import { loaderFor, SOURCE_FILE, type Texts } from "../sources/bundle";
import { esbuild } from "../sources/esbuild";
import { parseJavaScript } from "../sources/syntax";
import { type Conduct, conductOf } from "./conduct";

/** What follows from a source file's text. */
export interface SourceFacts {
  readonly conduct: Conduct;
  /** As written, and only those of other source files. */
  readonly imports: readonly string[];
}

interface Source {
  readonly digest: string;
  readonly isPure: boolean;
  /** Paths by the way that they are written. */
  readonly imports: ReadonlyMap<string, string>;
}

/** A config and every file that it leads to, read without running any. */
export class Survey {
  private readonly sources = new Map<string, Source>();
  private readonly keys = new Map<string, string | undefined>();

  private constructor(
    private readonly entry: string,
    private readonly root: string,
  ) {}

  /** Undefined if any file could change what another sees, so that all have to run together. */
  static async of(entry: string, root: string, texts: Texts, known: Store<SourceFacts>): Promise<Survey | undefined> {
    const survey = new Survey(entry, root);
    const resolveImport = importResolver();
    const found = new Set([entry]);
    for (let wave = [entry]; wave.length > 0;) {
      // The bundler will say what is wrong with a file that cannot be read.
      const read = await Promise.all(wave.map((path) => readSource(path, texts, known))).catch(() => undefined);
      if (!read) return undefined;
      wave = [];
      for (const { path, digest: own, conduct, imports: specifiers } of read) {
        if (conduct === "writes") return undefined;
        const imports = new Map<string, string>();
        for (const specifier of specifiers) {
          const target = resolveImport(resolve(dirname(path), specifier));
          if (target === undefined || target === entry) return undefined;
          imports.set(specifier, target);
          if (!found.has(target)) wave.push(target);
          found.add(target);
        }
        survey.sources.set(path, { digest: own, isPure: conduct === "pure", imports });
      }
    }
    return survey;
  }

  /** A digest of all that decides what the config gets from this import. Undefined if its files alone do not. */
  keyOf(specifier: string): string | undefined {
    const path = this.sources.get(this.entry)!.imports.get(specifier);
    return path && this.keyOfFile(path);
  }

  private keyOfFile(path: string): string | undefined {
    if (this.keys.has(path)) return this.keys.get(path);
    // In a cycle it stays so: there, what a file sees depends on which ran first.
    this.keys.set(path, undefined);
    const source = this.sources.get(path)!;
    const inner = [...source.imports.values()].map((imported) => this.keyOfFile(imported));
    if (source.isPure && !inner.includes(undefined))
      this.keys.set(path, digest([relative(this.root, path), source.digest, ...inner].join("\n")));
    return this.keys.get(path);
  }
}

/** A file as JavaScript. Every import stays, since the project's tsconfig.json may say so. */
export async function asJavaScript(path: string, text: string, sourcemap: "inline" | false = false): Promise<string> {
  const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };
  const options = { loader: loaderFor(path), sourcefile: path, sourcemap, sourcesContent: false, tsconfigRaw };
  return (await esbuild().transform(text, { ...options, format: "esm" })).code;
}

async function readSource(
  path: string,
  texts: Texts,
  known: Store<SourceFacts>,
): Promise<SourceFacts & { path: string; digest: string }> {
  const text = readFileSync(path, "utf8");
  texts.set(path, text);
  const key = digest(loaderFor(path) + text);
  const facts = known.get(key) ?? (await factsOf(path, text));
  known.keep(key, facts);
  return { ...facts, path, digest: key };
}

async function factsOf(path: string, text: string): Promise<SourceFacts> {
  const program = parseJavaScript(await asJavaScript(path, text));
  const specifiers = program.body.flatMap((node) => ("source" in node && node.source ? String(node.source.value) : []));
  return { conduct: conductOf(program), imports: specifiers.filter((specifier) => specifier.startsWith(".")) };
}

// In esbuild's order.
const ENDINGS = [".tsx", ".ts", ".jsx", ".js", ".css", ".json"];

/** The file that esbuild takes for a relative import. Undefined where a link or a package.json has a say. */
function importResolver(): (wanted: string) => string | undefined {
  const resolved = new Map<string, string | undefined>();
  const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() === true;
  const search = (wanted: string): string | undefined => {
    const withEndings = (stem: string): string[] => ENDINGS.map((ending) => stem + ending);
    const path =
      [wanted, ...withEndings(wanted), wanted.replace(/js$/, "ts")].find(isFile) ??
      [resolve(wanted, "package.json"), ...withEndings(resolve(wanted, "index"))].find(isFile);
    if (path === undefined || path === resolve(wanted, "package.json")) return undefined;
    return SOURCE_FILE.test(path) && realpathSync.native(path) === path ? path : undefined;
  };
  return (wanted) => {
    if (!resolved.has(wanted)) resolved.set(wanted, search(wanted));
    return resolved.get(wanted);
  };
}
