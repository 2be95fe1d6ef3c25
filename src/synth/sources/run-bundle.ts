import { rmSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { importModule } from "../../common/import-module";
import { lineStartsOf } from "../../common/lines";
import { registerBundle } from "../../common/origin";
import { hoistTemplates } from "./hoist-templates";
import { ownPlaceEdits } from "./own-place";
import { rewritten } from "./rewrite";
import type { Scan } from "./scan";
import type { PlaceAt } from "./source-places";

/** Runs a bundle from `file`, which is gone afterwards, and returns its exports. */
export async function runBundle(
  code: string,
  scan: Scan,
  file: string,
  placeAt: PlaceAt,
): Promise<Record<string, unknown>> {
  try {
    prepare(code, scan, file, placeAt);
    return await importModule(pathToFileURL(file).href);
  } finally {
    Reflect.deleteProperty(globalThis, Symbol.for(file));
    rmSync(file, { force: true });
  }
}

function prepare(code: string, scan: Scan, file: string, placeAt: PlaceAt): void {
  const { edits, strings } = hoistTemplates(code, scan, file, placeAt);
  const { text, toOriginal } = rewritten(code, edits.concat(ownPlaceEdits(code, scan, placeAt)));
  let lines: number[] | undefined;
  registerBundle(file, ({ line, column }) =>
    placeAt(toOriginal((lines ??= lineStartsOf(text))[line - 1]! + column - 1)),
  );
  Reflect.set(globalThis, Symbol.for(file), strings);
  writeFileSync(file, text);
}
