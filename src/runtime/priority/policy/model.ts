/** One addend of a score. */
export interface Term {
  /** What it is for, such as "precision: fp8". */
  readonly name: string;
  readonly amount: number;
  /** Its line in the policy. */
  readonly line: number;
}

/** A job's field as JSON text, with a list cut to "[" and an object to "{". Undefined when the job lacks it. */
export type FieldValue = string | undefined;

/** The facts that a classifier confirmed. Undefined when there is no classifier, so that every rule counts. */
export type Criteria = ReadonlySet<string> | undefined;

export type Warn = (message: string, line?: number) => void;

export interface FieldRule {
  /** Keys from the job down to the field. */
  readonly field: readonly string[];
  /** Set where the policy itself names the field, and so may have misspelt it. */
  readonly line?: number;
  /** Called once for each distinct value. */
  readonly termFor: (value: FieldValue, criteria: Criteria, warn: Warn) => Term | undefined;
}

/** Applies when the pull request has one of the labels, or the classifier names the criterion. */
export interface LabelRule {
  readonly labels: readonly string[];
  /** GitHub's labels ignore letter case, but the sections that come from ci_priority.py do not. */
  readonly anyCase?: boolean;
  readonly criterion?: string;
  readonly term: Term;
}

export interface Policy {
  readonly jobFields: readonly string[];
  readonly base: Term;
  readonly events: ReadonlyMap<string, Term>;
  readonly fieldRules: readonly FieldRule[];
  readonly labelRules: readonly LabelRule[];
  /** Replaces the whole sum, unless a waiver label is present. */
  readonly patchwork?: LabelRule & { readonly waivedBy: readonly string[] };
  readonly skipQueueLabel?: string;
  /** Every name that a classifier may give. Undefined accepts any. */
  readonly criteria?: ReadonlySet<string>;
}

/** The variable in which a step passes GitHub's token, for reading the base branch's policy. */
export const POLICY_TOKEN_VARIABLE = "LANEWRIGHT_POLICY_TOKEN";

export const DEFAULT_JOB_FIELDS = ["runner", "framework"];

/** Scores every job 0. */
export const NEUTRAL_POLICY: Policy = {
  jobFields: DEFAULT_JOB_FIELDS,
  base: { name: "no policy", amount: 0, line: 0 },
  events: new Map(),
  fieldRules: [],
  labelRules: [],
};

/** A scalar as people write it: a string without its quotes, or a number, true, false or null as it stands. */
export function textOf(value: FieldValue): string | undefined {
  if (value === undefined || value === "[" || value === "{") return undefined;
  return value.startsWith('"') ? (JSON.parse(value) as string) : value;
}
