import { mapValues } from "../../common/objects";
import { type Data, isExpression, type Value } from "../../expr/node";
import type { Tree, TreeMap } from "./tree";

/** Plain data as a tree, with each value in one target's spelling. */
export function dataToTree(
  data: Data | undefined,
  print: (value: Value, key?: string) => Tree,
  key?: string,
): Tree | undefined {
  if (data === undefined || data === null) return data;
  if (typeof data !== "object" || isExpression(data)) return print(data, key);
  if (Array.isArray(data)) return data.map((item: Data) => dataToTree(item, print) ?? null);
  return mapValues(data as Readonly<Record<string, Data | undefined>>, (item, name) =>
    dataToTree(item, print, name),
  ) as TreeMap;
}
