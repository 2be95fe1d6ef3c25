import { isPlainObject, mapValues } from "../common/objects";
import { type Data, type DataMap, isExpression } from "../expr/node";
import type { Lane } from "../model/lane";
import { type Cell, expandMatrix, matrixData } from "../model/matrix";
import { resolve } from "./evaluate/explore";
import type { Facts } from "./evaluate/facts";
import { isUnknown } from "./evaluate/unknown";

/** A lane's cells; one empty cell without a matrix, and undefined where only a run can tell. */
export function cellsOf({ matrix }: Pick<Lane, "matrix">, facts: Facts): Cell[] | undefined {
  if (!matrix) return [{}];
  let open = false;
  const fill = (data: Data | undefined): Data | undefined => {
    if (Array.isArray(data)) return data.map(fill) as Data;
    if (!isExpression(data)) return isPlainObject(data) ? mapValues(data as DataMap, fill) : data;
    const value = resolve(data, facts);
    open ||= isUnknown(value);
    return isUnknown(value) ? null : value;
  };
  const entries = fill(matrixData(matrix));
  if (open || !isPlainObject(entries) || !Object.values(entries).every(Array.isArray)) return undefined;
  return expandMatrix({ kind: "listed", entries: entries as DataMap });
}

/** The facts of each of a lane's jobs. Where the cells are not known, neither is `matrix`. */
export function factsPerCell(lane: Pick<Lane, "matrix">, facts: Facts, cells = cellsOf(lane, facts)): Facts[] {
  if (!cells) return [facts];
  return cells.map((cell, index) =>
    facts.with({ matrix: cell, "strategy.job-index": index, "strategy.job-total": cells.length }),
  );
}
