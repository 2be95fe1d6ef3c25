/** Text that shows as written on one line of Markdown or in a table cell: no markup, HTML, mention or issue link. */
export function escapeMarkdown(text: string): string {
  return (
    oneLine(text)
      .replace(/[\\`*_[\]<>|~&$]|^[#+=-]/g, "\\$&")
      .replace(/^(\d+)([.)])(?= |$)/, "$1\\$2")
      // GitHub links these after it has undone escapes, so only a character in between stops it.
      .replace(/[@#](?=\w)/g, "$&&#8203;")
  );
}

/** A code span that `text` cannot end. In a table cell, pass `inTable`, since a bar there splits even code. */
export function inlineCode(text: string, { inTable = false } = {}): string {
  const line = inTable ? oneLine(text).replaceAll("|", "\\|") : oneLine(text);
  const fence = fenceFor(line, 1);
  return fence.length > 1 || line === "" ? `${fence} ${line} ${fence}` : fence + line + fence;
}

/** A fenced block that `text` cannot end. */
export function codeBlock(text: string, language = ""): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

/** A table of cells that are Markdown already: pass users' text through `escapeMarkdown`. */
export function markdownTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function oneLine(text: string): string {
  return text.replace(/[\r\n]+/g, " ").trim();
}

function fenceFor(text: string, shortest: number): string {
  const runs: string[] = text.match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((length, run) => Math.max(length, run.length + 1), shortest));
}
