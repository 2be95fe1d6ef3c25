/** Where imported TypeScript steps outside a safety rule, by the text that finds it. */
const OPT_OUTS = [
  {
    find: "imported: true",
    pattern: /\bimported: true\b/,
    why: "These pipelines get no default timeout or permissions.",
  },
  {
    find: "unsafeScript",
    pattern: /\bunsafeScript[`(]/,
    why: "GitHub pastes a value into the script as code. sh`...` keeps it one word of text, and words() splits it.",
  },
  {
    find: "pipefail: false",
    pattern: /\bpipefail: false\b/,
    why: "A command that fails before a | does not fail this script.",
  },
  {
    find: 'forks: "allow"',
    pattern: /^\s*forks: ["']allow["'],?$/,
    why: "Lanewright does not keep a fork's pull request off this self-hosted runner.",
  },
  {
    find: ".outputs in runner.labelled",
    pattern: /\brunner\.labelled\(.*\.outputs\b/,
    why: "A lane makes this machine, even for a fork that may not use it. runner.onDemand() starts it only when it is needed.",
  },
  {
    find: 'secrets: "inherit"',
    pattern: /^\s*secrets: ["']inherit["'],?$/,
    why: "The called workflow gets every secret of the repository.",
  },
  {
    find: "rawExpression",
    pattern: /\brawExpression[<(]/,
    why: "No builder has this. It reads a whole context, calls case(), changes the case of a name, or names something undeclared, which is empty.",
  },
  { find: "unchecked", pattern: /\bunchecked\(/, why: "The builders' types have no place for these keys or values." },
] as const;

/** Lines that list each kind with its places. `sources` holds the TypeScript by its path. */
export function describeOptOuts(sources: ReadonlyMap<string, string>): string[] {
  const found = OPT_OUTS.flatMap(({ find, pattern, why }) => {
    const places = [...sources].flatMap(([path, source]) => {
      const numbers = source.split(/\r?\n/).flatMap((line, place) => (pattern.test(line) ? [place + 1] : []));
      return numbers.length > 0 ? [`  ${path}:${numbers.join(", ")}`] : [];
    });
    return places.length > 0 ? [`${find}  ${why}`, ...places] : [];
  });
  return found.length > 0 ? ["\nOpt-outs from Lanewright's safety rules, by the text that finds them:", ...found] : [];
}

const MIXED_CELLS =
  "That holds for every cell of a matrix. Where their machines differ, put runners in the matrix, as in matrix: { on: [h100, mi300] }.";

/** Lists the runners whose owner has not said what they are, with how to say it. Empty if there is none. */
export function describeUndeclaredRunners(sources: ReadonlyMap<string, string>): string {
  const places = [...sources].flatMap(([path, source]) =>
    [...source.matchAll(/\brunner\.(?:labelled|queue)\([^]*?\)\)*[;,]?\r?$/gm)].flatMap(({ 0: call, index }) =>
      /\b(gpus|selfHosted)\b:?/.test(call.replace(/"[^"]*"|'[^']*'/g, ""))
        ? []
        : `  ${path}:${source.slice(0, index).split("\n").length}  ${call.replace(/\s+/g, " ").trim()}`,
    ),
  );
  if (places.length === 0) return "";
  return [
    "Say what each of these runners is, in a second argument:",
    ...places,
    'Yours, with GPUs: { vendor: "nvidia", gpus: 8 }. Yours, without: { selfHosted: true }. Not yours: { selfHosted: false }.',
    ...(places.some((place) => place.includes("matrix.")) ? [MIXED_CELLS] : []),
  ].join("\n");
}
