import { hash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { builtPath } from "../common/package-files";
import { writeAtomically } from "../common/write-atomically";
import type { LintFacts } from "./actionlint";
import { cacheFolder } from "./places";

/** What a pipeline with no problem made. It holds no file's text, so it can spare work but never supply a byte. */
export interface CacheEntry {
  readonly digests: Readonly<Record<string, string>>;
  readonly runtime: readonly string[];
  readonly lint: LintFacts;
}

export const digest = (text: string): string => hash("sha1", text, "base64url");

/** Remembers, by a digest of the model, which files need no rendering or validation. */
export class SynthCache {
  private readonly path: string;
  private readonly buildId = readFileSync(builtPath("build-id"), "utf8");
  private readonly stored: Readonly<Record<string, CacheEntry>>;
  private readonly used: Record<string, CacheEntry> = {};

  constructor(root: string, outdir: string) {
    this.path = join(cacheFolder(root), `synth-${digest(outdir)}`);
    this.stored = this.read();
  }

  get(key: string): CacheEntry | undefined {
    return this.stored[key];
  }

  keep(key: string, entry: CacheEntry): void {
    this.used[key] = entry;
  }

  save(): void {
    const body = JSON.stringify(this.used);
    if (body === JSON.stringify(this.stored)) return;
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      writeAtomically(this.path, `${digest(this.buildId + body)}\n${body}`);
    } catch {
      // A read-only checkout is only slower.
    }
  }

  /** The first line seals the rest against damage and against another version of this program. */
  private read(): Readonly<Record<string, CacheEntry>> {
    try {
      const [seal, body = ""] = readFileSync(this.path, "utf8").split("\n");
      return seal === digest(this.buildId + body) ? JSON.parse(body) : {};
    } catch {
      return {};
    }
  }
}
