import { InputError } from "../../common/errors";
import { nearest } from "../../common/suggest";
import { type Json, type Node, ROOT } from "../priority/matrix/json";
import type { PlanSpec } from "./spec";

/** The jobs of a matrix, each checked here so that a mistake in one costs no GPU time. */
export function cellsOf(json: Json, fields: PlanSpec["fields"]): Node[] {
  const isWrapped = json.isObject(ROOT) && json.shape(ROOT).keys.length === 1;
  const list = (isWrapped ? json.member(ROOT, "include") : undefined) ?? ROOT;
  if (!json.isArray(list)) {
    throw new InputError('The matrix must be a JSON list of jobs, such as [{"model":"small"}], or {"include": [...]}.');
  }
  const cells = json.children(list);
  for (const [index, cell] of cells.entries()) {
    if (!json.isObject(cell))
      throw new InputError(`Job ${index} of the matrix must be an object; got ${brief(json, cell)}.`);
    for (const [name, type] of Object.entries(fields)) {
      if (type === "any") continue;
      const value = json.member(cell, name);
      if (value === undefined) {
        const near = nearest(
          name,
          json.shape(cell).keys.filter((key) => !Object.hasOwn(fields, key)),
        );
        throw new InputError(
          `Job ${index} of the matrix has no "${name}"${near ? `, only "${near}"` : ""}: ${brief(json, cell)}`,
        );
      }
      if (typeof JSON.parse(json.source(value)) !== type) {
        throw new InputError(`In job ${index} of the matrix, "${name}" must be a ${type}; got ${brief(json, value)}.`);
      }
    }
  }
  return cells;
}

function brief(json: Json, node: Node): string {
  const text = json.source(node);
  return text.length > 200 ? `${text.slice(0, 200)}...` : text;
}
