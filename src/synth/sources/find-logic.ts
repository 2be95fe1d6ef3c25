import { dependencyClosure } from "../../common/closure";
import { countUpTo } from "../../common/sorted";
import type { Bundle } from "./bundle";
import { isCode, type Scan } from "./scan";

const LOGIC = /&&|\|\||[?!<]|\b(?:if|switch) \(|==|>(?<!=>)|\]\.includes\(/g;

/** The code of each module that has logic, or that one with logic imports, in order. Parsing the rest would be for nothing. */
export function modulesForLogic(
  { code, importsOf }: Omit<Bundle, "map">,
  scan: Scan,
): { start: number; code: string }[] {
  const { modules } = scan;
  const starts = modules.map(({ start }) => start);
  const withLogic = new Set<string>();
  for (const { index } of code.matchAll(LOGIC)) {
    // esbuild's own helpers stand above the first module.
    const module = modules[countUpTo(starts, index) - 1];
    if (module && isCode(scan, index)) withLogic.add(module.path);
  }
  const wanted = dependencyClosure(withLogic, importsOf);
  return modules.flatMap(({ path, start }, place) =>
    wanted.has(path) ? { start, code: code.slice(start, starts[place + 1]) } : [],
  );
}
