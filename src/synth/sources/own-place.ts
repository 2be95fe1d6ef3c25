import { dirname } from "node:path";
import { pathToFileURL } from "node:url";

/** In a bundle, `import.meta` and `__dirname` would name the bundle. Their values go on the first line, so that no line moves. */
export function withOwnPlace(path: string, text: string): string {
  if (!/import\.meta|__dirname|__filename/.test(text)) return text;
  const meta = { url: pathToFileURL(path).href, dirname: dirname(path), filename: path };
  const undeclared = ["dirname", "filename"].filter(
    (name) => !new RegExp(`(const|let|var)\\s+__${name}\\b`).test(text),
  );
  return [
    `const __ownMeta=${JSON.stringify(meta)};`,
    ...undeclared.map((name) => `const __${name}=__ownMeta.${name};`),
    text.replace(/^\uFEFF?#!.*/, "").replace(/\bimport\.meta(?=\.(url|dirname|filename)\b)/g, "  __ownMeta"),
  ].join("");
}
