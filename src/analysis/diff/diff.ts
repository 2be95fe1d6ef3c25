import type { Pipeline } from "../../model/pipeline";
import type { Runner } from "../../model/runner";
import { newSecrets, permissionChanges } from "./access";
import { cancellingChanges } from "./cancelling";
import { holdChanges } from "./held";
import { pinChanges } from "./pins";
import { runChanges } from "./runs";
import { settingChanges, triggerChanges } from "./settings";
import { type Change, changeOf } from "./change";
import { withKeysOf } from "./keys";

/** What a change to one file's pipeline does, the weightiest first. None if it means the same. */
export function changesBetween(
  old: Pipeline | undefined,
  next: Pipeline | undefined,
  runners: readonly Runner[] = [],
): Change[] {
  const [before, after] = [withKeysOf(next, old), withKeysOf(old, next)];
  const both = before && after;
  return [
    ...(after ? holdChanges(before, after).map((text) => ({ text, isRisky: true })) : []),
    ...runChanges(before, after, runners),
    ...(both ? cancellingChanges(before, after) : []),
    ...(both ? triggerChanges(before, after).map(changeOf) : []),
    ...(after
      ? [...permissionChanges(before, after), ...newSecrets(before, after), ...pinChanges(before, after).map(changeOf)]
      : []),
    ...(both ? settingChanges(before, after) : []),
  ];
}
