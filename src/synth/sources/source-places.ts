import { resolve } from "node:path";
import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import type { Place } from "../../common/origin";
import type { Bundle } from "./bundle";

/**
 * The way from a place in a bundle back to the user's TypeScript.
 * Every header needs its file, which esbuild's comment above each module tells. Only a message needs the line, and with it the whole map.
 */
export function sourcePlaces({ code, map }: Bundle, root: string): (place: Place) => Place | undefined {
  const modules = code
    .split("\n")
    .flatMap((text, index) =>
      text.startsWith("// ") ? [{ line: index + 1, file: resolve(root, text.slice(3)) }] : [],
    );
  let traces: TraceMap | undefined;
  return ({ line, column }) => {
    const file = modules.findLast((module) => module.line <= line)?.file;
    const original = (): { line: number | null; column: number | null } =>
      originalPositionFor((traces ??= new TraceMap(map())), { line, column: column - 1 });
    if (file === undefined) return undefined;
    return {
      file,
      get line() {
        return original().line ?? 1;
      },
      get column() {
        return (original().column ?? 0) + 1;
      },
    };
  };
}
