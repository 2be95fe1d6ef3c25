import { Lexer, Parser } from "@actions/expressions";
import { parse } from "yaml";

// What two pipeline files must share to mean the same. It uses no code from src/.

export const parseYaml = (text) =>
  parse(text, { merge: true, uniqueKeys: false, maxAliasCount: -1, logLevel: "error" });

const list = (value) => (Array.isArray(value) ? value : [value]);
const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const each = (map, change) =>
  Object.fromEntries(Object.entries(map ?? {}).map(([key, value]) => [key, change(value, key)]));
const withoutEmpty = (map, ...keys) =>
  Object.fromEntries(
    Object.entries(map).filter(
      ([key, value]) => value !== undefined && !(keys.includes(key) && Object.keys(value ?? {}).length === 0),
    ),
  );

export function meaningOf(text) {
  const data = parseYaml(text);
  return "jobs" in data ? workflow(data) : { ...keys(Array.isArray(data) ? { steps: data } : data) };
}

function workflow({ on, jobs, concurrency, ...rest }) {
  const events = isMap(on) ? on : Object.fromEntries(list(on).map((event) => [event, null]));
  return withoutEmpty(
    { ...texts(rest), on: each(events, trigger), concurrency: group(concurrency), jobs: each(jobs, job) },
    "env",
  );
}

function trigger(settings, event) {
  if (event === "schedule") return settings;
  const setting = (value, key) =>
    ["inputs", "secrets", "outputs"].includes(key) ? each(value, declaration) : list(value).map(String);
  const declaration = (keys) => each(keys, (value, key) => (key === "default" ? values(value ?? "") : texts(value)));
  return withoutEmpty(each(settings, setting), "inputs", "secrets", "outputs");
}

function job({
  needs = [],
  if: when,
  "runs-on": runsOn,
  concurrency,
  strategy,
  steps,
  with: inputs,
  snapshot,
  ...rest
}) {
  const { labels = [], group: pool } = isMap(runsOn) ? runsOn : { labels: runsOn };
  const dimensions = isMap(strategy?.matrix)
    ? Object.keys(strategy.matrix).filter((key) => !/^(in|ex)clude$/.test(key))
    : [];
  const all = {
    ...texts(rest),
    needs: [...new Set(list(needs))].sort(),
    if: condition(when),
    labels: texts(list(labels)),
    pool: texts(pool),
    concurrency: group(concurrency),
    strategy: values(strategy),
    dimensions,
    with: each(inputs, (value) => values(value ?? "")),
    steps: steps?.map(step),
    snapshot: isMap(snapshot) ? step(snapshot) : texts(snapshot),
  };
  return withoutEmpty(all, "env", "outputs", "services", "secrets", "strategy");
}

const step = ({ if: when, ...rest }) => withoutEmpty({ ...texts(rest), if: condition(when) }, "env", "with");
const group = (value) => texts(isMap(value) || value === undefined ? value : { group: value });

const deep = (leaf) =>
  function walk(value) {
    return Array.isArray(value)
      ? value.map(walk)
      : isMap(value)
        ? each(value, walk)
        : value === undefined
          ? value
          : leaf(value);
  };
const values = deep((value) => (typeof value === "string" ? withHoles(value) : value));
/** Where GitHub turns every scalar into text. */
const texts = deep((value) => withHoles(String(value ?? "")));

function condition(value) {
  if (value === undefined || value === null || value === "") return undefined;
  return withHoles(String(value).includes("${{") ? value : `\${{ ${value} }}`);
}

/** The text before, in and after each `${{ }}`: sources are at the odd places. */
export function splitHoles(text) {
  const pieces = [];
  let from = 0;
  for (let open = text.indexOf("${{"); open >= 0; open = text.indexOf("${{", from)) {
    let close = open + 3;
    for (let quoted = false; close < text.length && (quoted || !text.startsWith("}}", close)); close++)
      quoted = quoted !== (text[close] === "'");
    pieces.push(text.slice(from, open), text.slice(open + 3, close));
    from = close + 2;
  }
  return [...pieces, text.slice(from)];
}

function withHoles(text) {
  const pieces = splitHoles(text).map((piece, place) => {
    if (place % 2 === 0) return piece;
    const tree = parseExpression(piece);
    return typeof tree.literal?.value === "string" ? tree.literal.value : `\0${spell(tree)}\0`;
  });
  return pieces.join("");
}

const CONTEXTS = "github env vars job jobs steps runner secrets strategy matrix needs inputs".split(" ");
const FUNCTIONS = "always success failure cancelled hashFiles"
  .split(" ")
  .map((name) => ({ name, minArgs: 0, maxArgs: 255 }));

function parseExpression(source) {
  const { tokens } = new Lexer(source).lex();
  // The lexer unescapes only a literal's first quote.
  for (const token of tokens)
    if (token.lexeme[0] === "'") token.value = token.lexeme.slice(1, -1).split("''").join("'");
  return new Parser(tokens, CONTEXTS, FUNCTIONS).parse();
}

/** GitHub's syntax tree, without the spacing, the spare parentheses and the case that GitHub ignores. */
function spell(tree, outerOperator) {
  if (tree.group) return spell(tree.group, outerOperator);
  if (tree.literal) return JSON.stringify(tree.literal.value ?? null);
  if (tree.name) return tree.name.lexeme.toLowerCase();
  if (tree.functionName) return `${tree.functionName.lexeme.toLowerCase()}(${tree.args.map((arg) => spell(arg))})`;
  if (tree.index) return `${spell(tree.expr)}[${spell(tree.index)}]`;
  const operator = tree.operator?.lexeme;
  if (tree.args) {
    const chain = tree.args.map((arg) => spell(arg, operator)).join(operator);
    return operator === outerOperator ? chain : `(${chain})`;
  }
  if (tree.left) return `(${spell(tree.left)}${operator}${spell(tree.right)})`;
  return tree.expr ? `!${spell(tree.expr)}` : "*";
}

// Buildkite. All text but conditions must be the same to the letter.

function keys(map) {
  return each(map, (value, key) => {
    if (key === "steps")
      return value
        .flat(Infinity)
        .map((one) => keys(isMap(one) ? one : /^wait(er)?$/.test(one) ? { wait: null } : { type: one }));
    if (key === "notify") return value.map((one) => (isMap(one) ? keys(one) : one));
    if (key === "if") return conditional(String(value));
    if (key === "depends_on" && value !== null) return list(value);
    return (key === "env" || key === "plugins") && isMap(value) ? Object.entries(value) : value;
  });
}

/** A condition as nested lists. Nothing is assumed of how "!" binds. */
function conditional(source) {
  const escaped = source.replace(/\\\\|\\\$|\$\$|\$(?![A-Za-z{])/g, (found) => (found === "\\\\" ? found : "\0"));
  const tokens = escaped
    .match(/\/\/.*|"(?:\\.|\$\{[^}]*\}|[^"\\])*"|'[^']*'|\/(?:\\.|[^/\\])+\/\w*|&&|\|\||[=!][=~]|[\w.]+|\S/g)
    .filter((token) => !token.startsWith("//"))
    .map((token) => (token.startsWith("'") ? JSON.stringify(token.slice(1, -1)) : token));
  const chain = (operator, next) => () => {
    const items = [next()];
    while (tokens[0] === operator && tokens.shift()) items.push(next());
    return items.length === 1
      ? items[0]
      : [operator, ...items.flatMap((item) => (item[0] === operator ? item.slice(1) : [item]))];
  };
  const test = () => {
    const items = [];
    while (tokens.length > 0 && !["&&", "||", ")"].includes(tokens[0])) {
      const token = tokens.shift();
      items.push(token === "(" ? [either(), tokens.shift()][0] : token);
    }
    return items.length === 1 ? items[0] : items;
  };
  const either = chain("||", chain("&&", test));
  return [either(), ...tokens];
}
