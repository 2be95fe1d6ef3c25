import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { dependencyClosure } from "../../common/closure";
import { digest, type Store } from "../cache";
import { loaderFor, type Texts } from "../sources/bundle";
import { factsOf, type SourceFacts } from "./facts";
import { importResolver } from "./resolve-import";

interface Source {
  readonly path: string;
  readonly text: string;
  readonly digest: string;
  readonly facts: SourceFacts;
  /** The paths of its imports, by the way that they are written. */
  readonly targets: Map<string, string>;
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
  static async of(entry: string, root: string, known: Store<SourceFacts>): Promise<Survey | undefined> {
    const survey = new Survey(entry, root);
    const resolveImport = importResolver();
    const found = new Set([entry]);
    for (let wave = [entry]; wave.length > 0;) {
      // The bundler will say what is wrong with a file that cannot be read.
      const sources = await Promise.all(wave.map((path) => readSource(path, known))).catch(() => undefined);
      if (!sources) return undefined;
      wave = [];
      for (const source of sources) {
        if (source.facts.conduct === "writes") return undefined;
        survey.sources.set(source.path, source);
        for (const [specifier] of source.facts.imports) {
          const target = resolveImport(source.path, specifier);
          if (target === undefined || target === entry) return undefined;
          source.targets.set(specifier, target);
          if (!found.has(target)) wave.push(target);
          found.add(target);
        }
      }
    }
    return survey;
  }

  /** The files that the bundler would read for the whole config. */
  textsInUse(): Texts {
    const paths = dependencyClosure([this.entry], (path) => {
      const { facts, targets } = this.sources.get(path)!;
      return facts.imports.flatMap(([specifier, isUsed]) => (isUsed ? targets.get(specifier)! : []));
    });
    return new Map([...paths].map((path) => [path, this.sources.get(path)!.text]));
  }

  /** A digest of all that decides what the config gets from this import. Undefined if its files alone do not. */
  keyOf(specifier: string): string | undefined {
    const path = this.sources.get(this.entry)!.targets.get(specifier);
    return path && this.keyOfFile(path);
  }

  private keyOfFile(path: string): string | undefined {
    if (this.keys.has(path)) return this.keys.get(path);
    // In a cycle it stays so: there, what a file sees depends on which ran first.
    this.keys.set(path, undefined);
    const source = this.sources.get(path)!;
    const inner = [...source.targets.values()].map((target) => this.keyOfFile(target));
    if (source.facts.conduct !== "pure" || inner.includes(undefined)) return undefined;
    const key = digest([relative(this.root, path), source.digest, ...inner].join("\n"));
    this.keys.set(path, key);
    return key;
  }
}

async function readSource(path: string, known: Store<SourceFacts>): Promise<Source> {
  const text = readFileSync(path, "utf8");
  const key = digest(loaderFor(path) + text);
  const facts = known.get(key) ?? (await factsOf(path, text));
  known.keep(key, facts);
  return { path, text, digest: key, facts, targets: new Map() };
}
