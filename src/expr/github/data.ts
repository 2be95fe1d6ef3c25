import { data } from "@actions/expressions";
import type { Json } from "../node";

/** A value of GitHub's evaluator as plain JSON. */
export function toJson(value: data.ExpressionData): Json {
  if (value instanceof data.Dictionary)
    return Object.fromEntries(value.pairs().map((pair) => [pair.key, toJson(pair.value)]));
  if (value instanceof data.Array) return value.values().map(toJson);
  return value instanceof data.Null ? null : value.value;
}

export function fromJson(value: Json): data.ExpressionData {
  return typeof value === "string" ? new data.StringData(value) : JSON.parse(JSON.stringify(value), data.reviver);
}
