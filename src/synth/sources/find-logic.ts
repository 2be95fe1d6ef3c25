import { dependencyClosure } from "../../common/closure";
import { countUpTo } from "../../common/sorted";
import type { Bundle } from "./bundle";
import { isCode, type Scan } from "./scan";

const LOGIC = /&&|\|\||[?!<]|\b(?:if|switch) \(|==|>(?<!=>)|\]\.includes\(/g;

/**
 * The bundle with spaces in place of each module that has no logic and that none with logic imports, so that parsing
 * it costs little. Undefined if that is all of them.
 */
export function withLogicAlone({ code, importsOf }: Omit<Bundle, "map">, scan: Scan): string | undefined {
  const { modules } = scan;
  const starts = modules.map(({ start }) => start);
  const withLogic = new Set<string>();
  for (const { index } of code.matchAll(LOGIC)) {
    // esbuild's own helpers stand above the first module.
    const module = modules[countUpTo(starts, index) - 1];
    if (module && isCode(scan, index)) withLogic.add(module.path);
  }
  if (withLogic.size === 0) return undefined;
  const wanted = dependencyClosure(withLogic, importsOf);
  // The last statement may name what is left out.
  const exportsAt = code.endsWith("\n};\n") ? code.search(/\nexport \{[^}]*\};\n$/) : -1;
  const parts = modules.map(({ path, start }, place) => {
    const end = starts[place + 1] ?? (exportsAt < 0 ? code.length : exportsAt);
    return wanted.has(path) ? code.slice(start, end) : " ".repeat(end - start);
  });
  return code.slice(0, starts[0]) + parts.join("");
}
