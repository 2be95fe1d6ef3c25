import { didYouMean } from "../../../common/suggest";
import type { Term } from "./model";
import { PolicyError, type YamlNode } from "./yaml-tree";

// Buildkite takes a thousand times the score, and a label must stay short.
const LARGEST_AMOUNT = 100_000;
// No leading zero, which YAML 1.1 reads as octal and YAML 1.2 does not.
const DECIMAL = /^[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;

/** A place in the policy, read as the type that is expected there. Each mistake is thrown with its line. */
export class Entry {
  constructor(
    private readonly node: YamlNode,
    private readonly file: string,
    readonly path: string = "",
  ) {}

  get line(): number {
    return this.node.line;
  }

  fail(reason: string): never {
    throw new PolicyError(this.file, this.line, `${this.path || "the policy"} ${reason}`);
  }

  /** A mapping with any keys, in the file's order. */
  rows(): [string, Entry][] {
    const { value = new Map() } = this.node;
    if (!(value instanceof Map)) this.mustBe("a mapping of names to values");
    return [...(value as Map<string, YamlNode>)].map(([key, node]) => [key, this.child(node, `.${key}`)]);
  }

  /** A mapping with these keys and no others. */
  fields<const Required extends string, const Optional extends string = never>(
    required: readonly Required[],
    optional: readonly Optional[] = [],
  ): Record<Required, Entry> & Partial<Record<Optional, Entry>> {
    const known: readonly string[] = [...required, ...optional];
    const rows = this.rows();
    for (const [key, entry] of rows) if (!known.includes(key)) entry.fail(`is not known.${didYouMean(key, known)}`);
    const missing = required.find((key) => !rows.some(([name]) => name === key));
    if (missing) this.fail(`needs "${missing}".`);
    return Object.fromEntries(rows) as Record<Required, Entry> & Partial<Record<Optional, Entry>>;
  }

  items(): Entry[] {
    const { value = [] } = this.node;
    if (!Array.isArray(value)) this.mustBe(`a list, such as [${typeof value === "string" ? value : "a, b"}]`);
    return (value as YamlNode[]).map((node, index) => this.child(node, `[${index}]`));
  }

  text(): string {
    if (typeof this.node.value !== "string") this.mustBe("text");
    return this.node.value;
  }

  /** One text, or a list of them. */
  oneOrMore(): string[] {
    const texts = Array.isArray(this.node.value) ? this.texts() : [this.text()];
    if (texts.length === 0) this.fail("is an empty list, which nothing can match.");
    return texts;
  }

  texts(): string[] {
    return this.items().map((item) => item.text());
  }

  boolean(): boolean {
    const text = this.node.text?.toLowerCase();
    if (text !== "true" && text !== "false") this.mustBe("true or false");
    return text === "true";
  }

  number(): number {
    const number = decimalIn(this.node.text);
    if (number === undefined) this.mustBe("a decimal number, such as 0.5 or -2");
    return number;
  }

  term(name: string): Term {
    const amount = this.number();
    if (Math.abs(amount) > LARGEST_AMOUNT) this.mustBe(`between -${LARGEST_AMOUNT} and ${LARGEST_AMOUNT}`);
    return { name, amount, line: this.line };
  }

  private mustBe(expected: string): never {
    const { value } = this.node;
    const kind = value === undefined ? "nothing" : Array.isArray(value) ? "a list" : "a mapping";
    this.fail(`must be ${expected}; got ${typeof value === "string" ? JSON.stringify(value) : kind}.`);
  }

  private child(node: YamlNode, step: string): Entry {
    return new Entry(node, this.file, this.path ? this.path + step : step.slice(1));
  }
}

export function decimalIn(text: string | undefined): number | undefined {
  return text !== undefined && DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
