/** Where imported TypeScript steps outside a safety rule, by the text that finds it. */
export const OPT_OUTS = [
  {
    find: "unsafeScript",
    pattern: /\bunsafeScript[`(]/,
    why: "GitHub pastes a value into the script as code. sh`...` keeps it text.",
  },
  {
    find: 'forks: "allow"',
    pattern: /^\s*forks: ["']allow["'],?$/,
    why: "Lanewright does not keep a fork's pull request off this self-hosted runner.",
  },
  {
    find: "runner.labelled",
    pattern: /\brunner\.labelled\(/,
    why: "The labels do not tell if the runner is yours. If it is, use runner.selfHosted or runner.scaleSet.",
  },
  {
    find: 'secrets: "inherit"',
    pattern: /^\s*secrets: ["']inherit["'],?$/,
    why: "The called workflow gets every secret of the repository.",
  },
  {
    find: "rawExpression",
    pattern: /\brawExpression[<(]/,
    why: "No builder has this. It reads a whole context, calls case(), or names something that is not declared and so is empty.",
  },
  { find: "unchecked", pattern: /\bunchecked\(/, why: "The builders' types have no place for these keys or values." },
] as const;

export type OptOut = (typeof OPT_OUTS)[number];

/** The lines, counted from 1, that hold each kind. */
export function findOptOuts(source: string): Map<OptOut, number[]> {
  const lines = source.split("\n");
  const found = OPT_OUTS.map(
    (kind) => [kind, lines.flatMap((line, place) => (kind.pattern.test(line) ? [place + 1] : []))] as const,
  );
  return new Map(found.filter(([, places]) => places.length > 0));
}
