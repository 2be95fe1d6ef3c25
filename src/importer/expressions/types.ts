import { unique } from "../../common/objects";
import type { Json } from "../../expr/node";
import type { Shape } from "../../expr/shape";
import type { Code } from "../code/literals";

// Running the compiler would take longer than the whole import. This is as much of its reasoning as it takes to know where a cast is due.

/** A union's members: "string", "number", "boolean", a literal as JSON, "Json", "unknown", or "object" for anything else. */
export type Type = readonly string[];

/** An expression's code, with the type that the compiler will give it. */
export interface TypedCode {
  readonly code: Code;
  readonly type: Type;
  /** Set for a context, which has properties and no methods. */
  readonly isContext?: boolean;
}

/** A value's type together with its properties. */
export interface Described {
  readonly type: Type;
  readonly fields?: ReadonlyMap<string, Described>;
}

export const STRING: Type = ["string"];
export const BOOLEAN: Type = ["boolean"];
export const JSON_TYPE: Type = ["Json"];
export const OBJECT: Type = ["object"];

export function typeOfLiteral(value: Json): Type {
  return typeof value === "object" && value !== null ? OBJECT : [JSON.stringify(value)];
}

export function unionOf(types: readonly Type[]): Type {
  return unique(types.flat());
}

/** Null fits everywhere, as `Given` has it. */
export function fits(given: Type, wanted: Type): boolean {
  if (wanted.includes("unknown")) return true;
  return given.every((member) => {
    if (member === "object" || member === "unknown") return false;
    return member === "null" || [member, widen(member), "Json"].some((one) => wanted.includes(one));
  });
}

/** The name of the one primitive type that holds all of these, or "unknown". */
export function nameFor(type: Type): Code {
  const [only, ...others] = unique(type.filter((member) => member !== "null").map(widen));
  return others.length === 0 && (only === "string" || only === "number" || only === "boolean") ? only : "unknown";
}

export function describeShape(shape: Shape): Described {
  if (typeof shape === "string") return { type: shape === "list" || shape === "strings" ? OBJECT : [shape] };
  if (Array.isArray(shape)) return { type: shape.map((value) => JSON.stringify(value)) };
  return describeFields(Object.entries(shape).map(([key, inner]) => [key, describeShape(inner)]));
}

export function describeFields(fields: Iterable<readonly [string, Described]>): Described {
  return { type: OBJECT, fields: new Map(fields) };
}

function widen(member: string): string {
  if (member.startsWith('"')) return "string";
  if (member === "true" || member === "false") return "boolean";
  return /^-?\d/.test(member) ? "number" : member;
}
