import { dependencyClosure } from "../../common/closure";
import type { Bundle } from "./bundle";
import { isCode, moduleFinder, type Scan } from "./scan";

const LOGIC = /&&|\|\||[?!<]|\b(?:if|switch) \(|==|>(?<!=>)|\]\.includes\(/g;

/** The code of each module that has logic, or that one with logic imports, in order. Parsing the rest would be for nothing. */
export function modulesForLogic(
  { code, importsOf }: Omit<Bundle, "map">,
  scan: Scan,
): { start: number; code: string }[] {
  const { modules } = scan;
  const moduleAt = moduleFinder(modules);
  const withLogic = new Set<string>();
  for (const { index } of code.matchAll(LOGIC)) {
    const module = moduleAt(index);
    if (module && isCode(scan, index)) withLogic.add(module.path);
  }
  const wanted = dependencyClosure(withLogic, importsOf);
  return modules.flatMap(({ path, start }, place) =>
    wanted.has(path) ? { start, code: code.slice(start, modules[place + 1]?.start) } : [],
  );
}
