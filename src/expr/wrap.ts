import { inspect } from "node:util";
import { memoize, memoizeFor } from "../common/memoize";
import { isPlainObject } from "../common/objects";
import { Origin } from "../diagnostics/origin";
import { supervisor } from "../diagnostics/supervisor";
import { didYouMean } from "../common/suggest";
import { BUILDKITE_CONTEXTS } from "./buildkite/variables";
import {
  call,
  compare,
  type Dialect,
  type Expression,
  isExpression,
  join,
  type Json,
  literal,
  type Node,
  type Operator,
  property,
} from "./node";
import type { Expr, Source } from "./typed";
import { readsContext, someNode } from "./walk";

/** What an expression turns into inside a plain string. Synth refuses any text that holds it. */
export const STRINGIFIED = "\u{F8FF}[an expression]";

// Promises, JSON and test runners probe objects for these, and must find nothing.
const PROBES = /^(then|toJSON|constructor|asymmetricMatch|nodeType|tagName|hasAttribute|_isMockFunction|[$@].*)$/;

/** Gives a tree the methods and properties of `Expr`. */
export function wrap<Type = unknown, From extends Source = never>(node: Node): Expr<Type, From> {
  return attach(withMethods, node);
}

/** Gives a tree properties alone, so that a matrix key or an output may be called `is` or `get`. */
export function wrapContext<Shape>(node: Node): Shape {
  return attach(withProperties, node);
}

/** Makes a misspelt member a mistake that synth reports, where `undefined` would drop a condition silently. */
export function closed<Members extends object>(name: string, members: Members): Members {
  const onMissing = fallback((_, key) =>
    wrap(invalid(`${name}.${key} does not exist.${didYouMean(key, Object.keys(members))}`)),
  );
  return Object.freeze(Object.setPrototypeOf(members, onMissing));
}

/** Whether a key is taken by a method or a probe, and so does not give the property of that name. */
export function isMember(key: string, of: "context" | "expression"): boolean {
  return PROBES.test(key) || key in Object.prototype || (of === "expression" && Object.hasOwn(METHODS, key));
}

export function invalid(message: string): Node {
  return { kind: "invalid", message, origin: new Origin() };
}

/** A user's argument as a tree. */
export function toNode(value: unknown): Node {
  if (isExpression(value)) return value.$node;
  if (isJson(value)) return literal(value);
  return invalid(
    `An expression takes text, numbers, booleans, JSON and other expressions; got ${inspect(value, { depth: 0 })}.`,
  );
}

function dialectOf(node: Node): Dialect {
  const isBuildkiteOnly =
    someNode(node, ({ kind }) => kind === "upload-variable") || (node.kind === "call" && node.name === "build.env");
  return isBuildkiteOnly || readsContext(node, ...BUILDKITE_CONTEXTS) ? "buildkite" : "github";
}

function isJson(value: unknown): value is Json {
  if (Array.isArray(value)) return value.every(isJson);
  if (isPlainObject(value)) return !isExpression(value) && Object.values(value).every(isJson);
  return value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

function toPrimitive(hint: string): string {
  supervisor?.onConversion(hint, toPrimitive);
  return STRINGIFIED;
}

function attach<Result>(prototype: object, node: Node): Result {
  return Object.freeze(Object.create(prototype, { $node: { value: Object.freeze(node), enumerable: true } }));
}

function fallback(member: (owner: Expression, key: string) => unknown): object {
  return new Proxy(
    { [Symbol.toPrimitive]: toPrimitive },
    {
      get: (base, key, owner: Expression) =>
        typeof key === "symbol" || isMember(key, "context") ? Reflect.get(base, key) : member(owner, key),
    },
  );
}

function compared(left: Node, operator: Operator, right: unknown): Node {
  return compare(left, operator, toNode(right), dialectOf(left));
}

function step(target: Node, key: unknown): Node {
  return typeof key === "string" ? property(target, key) : { kind: "index", target, key: toNode(key) };
}

type Method = (self: Node, ...args: unknown[]) => Node;

const METHODS: Readonly<Record<Exclude<keyof Expr, `$${string}`>, Method>> = {
  is: (self, value) => compared(self, "==", value),
  isNot: (self, value) => compared(self, "!=", value),
  isOneOf: (self, ...values) =>
    join(
      "or",
      values.map((value) => compared(self, "==", value)),
    ),
  isLessThan: (self, value) => compared(self, "<", value),
  isAtMost: (self, value) => compared(self, "<=", value),
  isMoreThan: (self, value) => compared(self, ">", value),
  isAtLeast: (self, value) => compared(self, ">=", value),
  contains: (self, value) =>
    dialectOf(self) === "buildkite" ? compared(self, "includes", value) : call("contains", self, toNode(value)),
  startsWith: (self, value) => call("startsWith", self, toNode(value)),
  endsWith: (self, value) => call("endsWith", self, toNode(value)),
  and: (self, value) => join("and", [self, toNode(value)]),
  or: (self, value) => join("or", [self, toNode(value)]),
  not: (self) => ({ kind: "not", operand: self }),
  as: (self) => self,
  get: (self, ...path) => path.reduce<Node>(step, self),
};

// Every script that names github.sha then shares one value. Reads of a step stay apart, since scripts tell them by identity.
const propertiesOf = memoizeFor((owner: Expression) => memoize((key) => wrap(property(owner.$node, key))));
const withProperties = fallback((owner, key) =>
  owner.$node.kind === "ref" ? propertiesOf(owner)(key) : wrap(property(owner.$node, key)),
);
const withMethods: object = Object.create(withProperties);
for (const [name, method] of Object.entries(METHODS)) {
  Object.defineProperty(withMethods, name, {
    value(this: Expression, ...args: unknown[]) {
      return wrap(method(this.$node, ...args));
    },
  });
}
