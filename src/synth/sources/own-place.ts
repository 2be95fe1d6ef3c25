import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import type { Edit } from "./rewrite";
import { isCode, type Scan } from "./scan";
import type { PlaceAt } from "./source-places";

/** For the bundler, so that `import.meta` is the only way for a file to ask where it is. */
export const AS_IMPORT_META = { __dirname: "import.meta.dirname", __filename: "import.meta.filename" };

/** In a bundle, `import.meta` would name the bundle. These give each file its own. */
export function ownPlaceEdits(bundle: string, scan: Scan, placeAt: PlaceAt): Edit[] {
  return Array.from(bundle.matchAll(/import\.meta\b(?<![\w$#]import\.meta|[^.]\.import\.meta)/g)).flatMap(
    ({ 0: meta, index }) => {
      const path = isCode(scan, index) && placeAt(index)?.file;
      if (!path) return [];
      const own = JSON.stringify({ url: pathToFileURL(path).href, dirname: dirname(path), filename: path });
      return { from: index, to: index + meta.length, text: `({...${meta},...${own}})` };
    },
  );
}
