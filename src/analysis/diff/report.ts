import { groupBy } from "../../common/group-by";
import type { Runner } from "../../model/runner";
import type { Change } from "./change";
import { code, few, mapCode, shortened } from "./markdown";
import { alikeChanges, linesOf, type Placed, sharedChanges } from "./sharing";
import { describeChanges, namesOf, stateOf, type Version } from "./versions";

/** A file that may hold a pipeline, at the base and now. */
export interface ChangedPipeline {
  readonly file: string;
  readonly before: Version;
  readonly after: Version;
  /** Those of the definition behind it, since YAML does not say how many GPUs a runner has. */
  readonly runners: readonly Runner[];
}

/** The whole diff in Markdown, or nothing if all means the same. `others` are the other generated files that differ. */
export function describeProject(
  pipelines: readonly ChangedPipeline[],
  others: readonly string[],
  declared: readonly Runner[],
): string {
  const all = pipelines.flatMap(({ file, before, after, runners }) => {
    const names = namesOf(before, after);
    const changes = describeChanges(before, after, [...declared, ...runners]);
    return changes.map((change): Placed => ({ ...change, file, names }));
  });
  const shared = sharedChanges(all).toSorted((one, other) => other.changes.length - one.changes.length);
  const isShared = new Set(shared.flatMap(({ changes }) => changes));
  const own = groupBy(
    all.filter((change) => !isShared.has(change)),
    ({ file }) => [file],
  );

  const sections = pipelines.flatMap(({ file, before, after }) => {
    const changes = own.get(file) ?? [];
    const lines = riskiestFirst(alikeChanges(changes), (alike) => alike).flatMap(linesOf);
    return changes.length > 0 ? [{ title: `${code(file)}${stateOf(before, after)}`, changes, lines }] : [];
  });
  for (const isRisky of [true, false]) {
    const some = shared.filter(({ changes }) => hasRisk(changes) === isRisky);
    const title = isRisky ? "In several files, and worth a close look" : "In several files";
    const lines = some.map(({ line }) => line);
    if (some.length > 0) sections.unshift({ title, changes: some.flatMap(({ changes }) => changes), lines });
  }
  const texts = riskiestFirst(sections, ({ changes }) => changes).map(({ title, lines }) => section(title, lines));
  if (others.length > 0) texts.push(section("Generated scripts, specs and runtime", [`These differ: ${few(others)}.`]));
  return texts.length > 0 ? ["## What this change does to CI\n", ...texts].join("\n") : "";
}

/** Long values are cut only here, so that changes are compared in full. */
function section(title: string, lines: readonly string[]): string {
  return `### ${title}\n\n${lines.map((line) => `- ${mapCode(line, shortened)}\n`).join("")}`;
}

function riskiestFirst<Item>(items: readonly Item[], changesOf: (item: Item) => readonly Change[]): Item[] {
  return items.toSorted((one, other) => Number(hasRisk(changesOf(other))) - Number(hasRisk(changesOf(one))));
}

function hasRisk(changes: readonly Change[]): boolean {
  return changes.some(({ isRisky }) => isRisky);
}
