const QUOTED_OR_COMMENT = /\\\n|'[^']*'|"(?:\\.|\$\([^)]*\)|[^"\\])*"|(?<=^|\s)#[^\n]*/gs;
const TEST = /\[\[.*?\]\]|\$?\(\(.*?\)\)/gs;
const CASE_PATTERN = /^\s*[\w|*-]+\)/gm;
const SEPARATOR = /[\n;|()`]|(?<![<>])&/;
const LEADING_WORDS = /^(\s+|(if|then|elif|else|fi|while|do|done|esac|[!{}])(\s|$)|\w+\+?=\S*|(for|case)\s.*|[<>].*)*/;

/** The names of the commands in a shell script, roughly: what it cannot read comes out as a name that no command has. */
export function commandsIn(script: string): string[] {
  const substitutions: string[] = [];
  const bare = script.replace(QUOTED_OR_COMMENT, (text) => {
    if (text.startsWith('"'))
      substitutions.push(...(text.match(/(?<=\$\()(?!\()[^)]*|(?<=(?<!\\)`)[^`]+(?=`)/g) ?? []));
    return /^['"]/.test(text) ? "text" : " ";
  });
  const commands = bare
    .replace(TEST, (test) => (test.startsWith("$") ? "0" : "test"))
    .replace(CASE_PATTERN, "")
    .split(SEPARATOR);
  const names = commands.map((command) => command.replace(LEADING_WORDS, "").split(/\s/)[0]!);
  return [...names.filter(Boolean), ...substitutions.flatMap(commandsIn)];
}
