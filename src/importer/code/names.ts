const KEYWORDS =
  `arguments await break case catch class const continue debugger default delete do else enum eval export exports extends false
  finally for function if implements import in instanceof interface let module new null package private protected public require return static
  super switch this throw true try typeof undefined var void while with yield`.split(/\s+/);

/** Every builder that an imported file may call. */
export const BUILDERS = [
  ...["action", "all", "always", "any", "backgroundControl", "buildkite", "callWorkflow", "cancelled", "cellOf"],
  ...["constant", "env", "event", "failure", "format", "fromJSON", "github", "group", "hashFiles", "ifElse", "input"],
  ...["job", "join", "lane", "manual", "mergeQueue", "multiline", "parallel", "pipeline", "pr", "pullRequest", "push"],
  ...["rawExpression", "reusable", "runner", "schedule", "script", "secrets", "sh", "strategy", "success", "text"],
  ...["toJSON", "trigger", "unchecked", "unsafeScript", "vars"],
] as const;

export const RESERVED: ReadonlySet<string> = new Set([...KEYWORDS, ...BUILDERS, "matrix"]);

const MOST_WORDS = 6;

/** The words of any text as a camel-case identifier. `noun` stands in, or is added, where they alone will not do. */
export function identifierFor(text: string, noun: string): string {
  const words = text
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .match(/[a-z\d]+/g)
    ?.slice(0, MOST_WORDS);
  const name = camelCase(words ?? [noun]);
  if (/^\d/.test(name)) return camelCase([noun, name]);
  return RESERVED.has(name) ? camelCase([name, noun]) : name;
}

function camelCase(words: readonly string[]): string {
  return words.map((word, place) => (place > 0 ? word[0]!.toUpperCase() + word.slice(1) : word)).join("");
}
