import { hash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { builtPath } from "../common/package-files";
import { writeAtomically } from "../common/write-atomically";
import { cacheFolder } from "./places";

export const digest = (text: string): string => hash("sha1", text, "base64url");

/** One file of the cache. Saving keeps only the entries that this run kept. */
export class Store<Entry> {
  private readonly path: string;
  private readonly program = process.version + readFileSync(builtPath("build-id"), "utf8");
  private readonly body: string;
  private readonly stored: Readonly<Record<string, Entry>>;
  private readonly kept: Record<string, Entry> = {};

  constructor(root: string, name: string) {
    this.path = join(cacheFolder(root), name);
    this.body = this.read() ?? "{}";
    this.stored = JSON.parse(this.body);
  }

  get isEmpty(): boolean {
    return this.body === "{}";
  }

  get(key: string): Entry | undefined {
    return this.stored[key];
  }

  keep(key: string, entry: Entry): void {
    this.kept[key] = entry;
  }

  save(): void {
    const body = JSON.stringify(this.kept);
    if (body === this.body) return;
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      writeAtomically(this.path, `${digest(this.program + body)}\n${body}`);
    } catch {
      // A read-only checkout is only slower.
    }
  }

  /** The first line seals the rest against damage, and against another version of this program or of Node.js. */
  private read(): string | undefined {
    try {
      const [seal, body = ""] = readFileSync(this.path, "utf8").split("\n");
      return seal === digest(this.program + body) ? body : undefined;
    } catch {
      return undefined;
    }
  }
}
