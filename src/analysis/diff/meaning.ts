import { isPlainObject } from "../../common/objects";
import { isExpression } from "../../expr/node";

const LAYOUT = ["origin", "comment", "comments", "tag"];
const USERS_KEYS = [
  "env",
  "with",
  "outputs",
  "inputs",
  "secrets",
  "entries",
  "attributes",
  "content",
  "services",
  "github",
  "buildkite",
];

/** Equal for two parts that differ only in comments, quoting, and the order of keys or needs. */
export function meaningOf(data: unknown): string {
  return JSON.stringify(plain(data, true)) ?? "";
}

export function differs(before: unknown, after: unknown): boolean {
  return meaningOf(before) !== meaningOf(after);
}

function plain(data: unknown, isOurs: boolean): unknown {
  if (Array.isArray(data)) return data.map((item) => plain(item, isOurs));
  // Quotes round a number change nothing where it is read as text, and nor does a block's last line break.
  if (!isPlainObject(data)) return data === undefined || data === null ? data : String(data).replace(/\n$/, "");
  if (isExpression(data))
    return JSON.stringify(data.$node).replace(/(\\n"|,"\\n")\]\}$/, (end) => (end[0] === "," ? "]}" : '"]}'));
  const keys = Object.keys(data).filter((key) => data[key] !== undefined && !(isOurs && LAYOUT.includes(key)));
  return Object.fromEntries(
    keys.sort().map((key) => {
      const isSet = isOurs && (key === "needs" || key === "labels" || key === "types") && Array.isArray(data[key]);
      const value = plain(data[key], isOurs && !USERS_KEYS.includes(key));
      return [key, isSet ? (value as string[]).toSorted() : value];
    }),
  );
}
