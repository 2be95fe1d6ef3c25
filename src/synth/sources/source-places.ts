import { resolve } from "node:path";
import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { positionsIn } from "../../common/lines";
import type { Place } from "../../common/origin";
import type { Bundle } from "./bundle";

export interface SourcePlaces {
  readonly toSource: (position: Omit<Place, "file">) => Place | undefined;
  readonly atOffset: (offset: number) => Place | undefined;
}

/**
 * The way from a place in a bundle back to the user's TypeScript.
 * Every header needs its file, which esbuild's comment above each module tells. Only a message needs the line, and with it the whole map.
 */
export function sourcePlaces({ code, map }: Bundle, root: string): SourcePlaces {
  const positionOf = positionsIn(code);
  const modules = Array.from(code.matchAll(/\n\/\/ (.*)/g), ({ 1: path, index }) => ({
    line: positionOf(index + 1).line,
    file: resolve(root, path!),
  }));
  let traces: TraceMap | undefined;
  const toSource: SourcePlaces["toSource"] = ({ line, column }) => {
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
  return { toSource, atOffset: (offset) => toSource(positionOf(offset)) };
}
