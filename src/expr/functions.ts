import { messageOf } from "../common/errors";
import { blockPieces, interleave } from "./block";
import { parseGithub } from "./github/parse";
import { call, conditional, type Json, type Node } from "./node";
import type { Expr, FromRunner, Ref, Scalar, Source, Typed } from "./typed";
import { invalid, join as joinNodes, toNode, wrap } from "./wrap";

type SourceOf<Values extends readonly unknown[]> = Values[number] extends infer One
  ? One extends Typed<unknown, infer From>
    ? From
    : never
  : never;
type TypeOf<One> = One extends Typed<infer Type, Source> ? Type : One;
type Operand = Json | Typed<unknown, Source>;

/** Text with expressions in it: text\`torch-${matrix.torch}\`. For a script, use `sh`. */
export function text<const Holes extends readonly Scalar[]>(
  strings: TemplateStringsArray,
  ...holes: Holes
): Expr<string, SourceOf<Holes>> {
  return wrap(interleave(strings, holes.map(asPart)));
}

/**
 * Text of several lines, indented with the TypeScript around it and read raw, as `sh` is.
 * It ends in a line break if its closing backtick stands on a line of its own.
 */
export function multiline(strings: TemplateStringsArray): string;
export function multiline<const Holes extends readonly Scalar[]>(
  strings: TemplateStringsArray,
  ...holes: Holes
): Expr<string, SourceOf<Holes>>;
export function multiline(strings: TemplateStringsArray, ...holes: readonly Scalar[]): string | Expr<string, Source> {
  const pieces = blockPieces(strings.raw);
  return holes.length === 0 ? pieces[0]! : wrap<string>(interleave(pieces, holes.map(asPart)));
}

function asPart(hole: Scalar): string | Node {
  return ["string", "number", "boolean"].includes(typeof hole) ? String(hole) : toNode(hole);
}

/** One of two values. Unlike `a && b || c`, it is right when the first is empty, zero or false. */
export function ifElse<Test extends Typed<unknown, Source>, const Yes extends Operand, const No extends Operand>(
  test: Test,
  whenTrue: Yes,
  whenFalse: No,
): Expr<TypeOf<Yes> | TypeOf<No>, SourceOf<[Test, Yes, No]>> {
  return wrap(conditional(toNode(test), toNode(whenTrue), toNode(whenFalse)));
}

/** True when every condition is. */
export function all<const Tests extends readonly Operand[]>(
  ...tests: Tests
): Expr<TypeOf<Tests[number]>, SourceOf<Tests>> {
  return wrap(joinNodes("and", tests.map(toNode)));
}

/** True when any condition is. */
export function any<const Tests extends readonly Operand[]>(
  ...tests: Tests
): Expr<TypeOf<Tests[number]>, SourceOf<Tests>> {
  return wrap(joinNodes("or", tests.map(toNode)));
}

/** A plain value as an expression, so that it has an expression's methods. */
export function constant<Type extends Json>(value: Type): Expr<Type> {
  return wrap(toNode(value));
}

/** Run whatever happened before, even after a cancel. */
export const always = (): Expr<boolean> => wrap(call("always"));
/** Run if all that came before succeeded, which is the default. */
export const success = (): Expr<boolean> => wrap(call("success"));
/** Run if something before failed. */
export const failure = (): Expr<boolean> => wrap(call("failure"));
/** Run if the run was cancelled. */
export const cancelled = (): Expr<boolean> => wrap(call("cancelled"));

/** Parses JSON text, such as an output, into a value with typed properties. */
export function fromJSON<Type = Json, From extends Source = never>(json: Scalar<From>): Ref<Type, NoInfer<From>> {
  return wrap(call("fromJSON", toNode(json))) as Ref<Type, From>;
}

/** A value as JSON text. */
export function toJSON<From extends Source = never>(value: Scalar<From>): Expr<string, NoInfer<From>> {
  return wrap(call("toJSON", toNode(value)));
}

/** A list's items as one text, with commas between them unless told otherwise. */
export function join<From extends Source = never>(
  list: Scalar<From>,
  separator?: Scalar<From>,
): Expr<string, NoInfer<From>> {
  return wrap(call("join", toNode(list), ...(separator === undefined ? [] : [toNode(separator)])));
}

/** GitHub's `format`, with `{0}` for the first value. `text` is easier to read. */
export function format<const Values extends readonly Operand[]>(
  ...patternAndValues: Values
): Expr<string, SourceOf<Values>> {
  return wrap(call("format", ...patternAndValues.map(toNode)));
}

/** A hash of the files that match, for a cache key. */
export function hashFiles<From extends Source = never>(
  ...patterns: readonly Scalar<From>[]
): Expr<string, FromRunner | NoInfer<From>> {
  return wrap(call("hashFiles", ...patterns.map(toNode)));
}

/** An expression in GitHub's own syntax, without `${{ }}`. Synth parses and checks it; the type checker cannot. */
export function rawExpression<Type = Json>(source: string): Expr<Type> {
  try {
    return wrap(parseGithub(source));
  } catch (error) {
    return wrap(invalid(`rawExpression(${JSON.stringify(source)}) is not an expression: ${messageOf(error)}.`));
  }
}
