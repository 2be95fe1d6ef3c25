import { inlineCode } from "../../common/markdown";
import { listed } from "../../model/describe";

const LONGEST = 300;
const MOST_NAMED = 4;

/** A code span, or an escaped character, which starts none. */
const CODE_SPAN = /\\.|(`+)(.+?)(?<!`)\1(?!`)/g;

export function code(text: string): string {
  return inlineCode(text);
}

export function codes(texts: readonly string[]): string {
  return listed(texts.map(code));
}

/** The first names, and how many more there are. `total` is larger than the list where several things have one name. */
export function few(names: readonly string[], total = names.length): string {
  if (names.length <= MOST_NAMED) return codes(names);
  return `${names.slice(0, MOST_NAMED).map(code).join(", ")} and ${total - MOST_NAMED} more`;
}

/** The Markdown with the text of each code span replaced. */
export function mapCode(markdown: string, change: (text: string) => string): string {
  return markdown.replace(CODE_SPAN, (whole, _fence, text?: string) =>
    text === undefined ? whole : code(change(text.trim())),
  );
}

/** As much of a value as the report shows. */
export function shortened(text: string): string {
  return text.length > LONGEST ? `${text.slice(0, LONGEST)}...` : text;
}
