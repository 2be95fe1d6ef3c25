import type { LintFacts } from "./actionlint";

/** What one pipeline made. It holds no file's text, so it can spare work but never supply a byte. */
export interface Made {
  readonly name: string;
  /** A digest of its model. */
  readonly key: string;
  /** A digest of what it took from outside the pipeline: the pins and the declared runners. */
  readonly setting: string;
  readonly digests: Readonly<Record<string, string>>;
  readonly actions: readonly (readonly [workflow: string, uses: readonly string[]])[];
  readonly runtime: readonly string[];
  readonly lint: LintFacts;
  readonly findings: number;
}
