import { realpathSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { runInThisContext } from "node:vm";
import { parse } from "acorn";
import { buildSync, transformSync } from "esbuild";
import fc from "fast-check";
import { expect, test } from "vitest";
import { cacheFolder } from "../../src/synth/places";
import { hoistTemplates } from "../../src/synth/sources/hoist-templates";
import { rewritten } from "../../src/synth/sources/rewrite";
import { scanBundle } from "../../src/synth/sources/scan";
import { A, definition, project, read, synth } from "../support/definitions";

const printed = (source) => transformSync(source, { platform: "node" }).code;

function edgesByParser(code) {
  const texts = [];
  const onToken = ({ type: { label }, start, end }) => {
    if (label === "string") texts.push([start, end]);
    if (label === "regexp") texts.push([start, code.lastIndexOf("/", end - 1) + 1]);
    if (label === "template" || label === "invalidTemplate") texts.push([start - 1, end + (code[end] === "$" ? 2 : 1)]);
  };
  const onComment = (_, __, start, end) => texts.push([start, end]);
  parse(code, { ecmaVersion: "latest", sourceType: "module", onToken, onComment });
  return texts.toSorted(([one], [other]) => one - other).flat();
}

test.each([
  "if (x) / a'/.test(y);",
  "do / a`/.test(y); while (x);",
  "x = of / 2 + '/' + y.return / 2 + '/';",
  "x = (a + b) / 2 + '/' + a++ / 2 + '/';",
  "x /= 2, y = /= '/;",
  "x = /a/ / 3 + '/' + a / / '/.source;",
  "x = a / /* it's */ 4 + '/';",
  "f(/* c */ / a'/,\n// it's\n/ b`/);",
  "function* f() { yield / '/; return / \"/; }",
  "x = /[/'\\]]\\/`/g;",
  "x = `a${{ b: `}${'}'}` }.b}$\\${c}\\`` + '`';",
  "x = f`\n// not a module\n\\u`;",
])("the texts of %j are where a parser finds them", (source) => {
  const code = printed(source);
  expect(scanBundle(code)).toEqual({ edges: edgesByParser(code), modules: [] });
});

test.each(["zod", "yaml", "acorn", "fast-check"])("the texts of all of %s are where a parser finds them", (name) => {
  const entryPoints = [createRequire(import.meta.url).resolve(name)];
  const [{ text }] = buildSync({
    entryPoints,
    bundle: true,
    format: "esm",
    platform: "node",
    write: false,
  }).outputFiles;
  expect(scanBundle(text).edges.join()).toBe(edgesByParser(text).join());
});

const TAGS = `
const seen = new Set();
function tag(strings, ...holes) { return [[...strings], [...strings.raw], holes, this === owner]; }
const owner = { tag }, sh = tag, again = (strings) => seen.size === seen.add(strings).size;
const maker = (...given) => class { made = tag(...given); };`;
const text = fc
  .array(
    fc.constantFrom("a", " ", "\n", "'", '"', "/", "//", "$ ", "{", "}", "é", "\\n", "\\`", "\\${", "\\\\", "\\\n"),
  )
  .map((parts) => parts.join(""));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("1", "(seen.size, 2)", "'`}'", "{ a: {} }", "/`/.source", "8 / 2", "tag`\\u \\1`", "'$$t'"),
    tie("template"),
    fc
      .tuple(
        fc.constantFrom("tag", "sh", "owner.tag", "[tag][0]", "(() => owner)().tag", "new maker", "new [maker][0]"),
        tie("template"),
      )
      .map((parts) => parts.join("")),
    tie("template").map((template) => `[1, 2].map(() => again${template})`),
  ),
  template: fc
    .tuple(text, fc.array(fc.tuple(tie("value"), text), { maxLength: 3 }))
    .map(([head, rest]) => `\`${head}${rest.map(([hole, after]) => `\${${hole}}${after}`).join("")}\``),
}));

test("code gives the same with its templates taken out", () => {
  fc.assert(
    fc.property(fc.array(value, { minLength: 5, maxLength: 5 }), (values) => {
      const bundle = printed(`${TAGS}\nglobalThis.result = [${values.join(", ")}];`);
      const { edits, strings } = hoistTemplates(bundle, scanBundle(bundle), "strings", () => undefined);
      const code = rewritten(bundle, edits).text;
      const run = (source) =>
        JSON.stringify(runInThisContext(`strings => {"use strict";${source}return result}`)(strings));
      expect(code).not.toMatch(/ (sh|again|owner\.tag)`/);
      expect(run(code)).toBe(run(bundle));
    }),
    { seed: 10, numRuns: 200 },
  );
});

test("an error keeps its line and column behind templates of several lines", async () => {
  const top = [
    "export const long = sh`",
    "// ci/b.ts",
    "  echo ${sh`one",
    "two`} é`, wrong = lane('wrong', { runsOn: runner.hosted('ubuntu-24.04'), timout: '5m', steps: [sh`a ${{}}`] });",
  ];
  const source = definition("a", { top: top.join("\n") }).replace("[test]", "[test, wrong]");
  const { stderr } = await synth(project({ "ci/a.ts": source }));
  expect(stderr.match(/^\S+(?= error)/gm)).toEqual([
    `ci/a.ts:5:${top[3].indexOf("lane(") + 1}:`,
    `ci/a.ts:5:${top[3].indexOf("sh`a") + 1}:`,
  ]);
});

test("an error behind a template that holds U+2028 has the line that TypeScript counts", async () => {
  const top = "export const s = sh`a\u2028b`, t = sh`c\u2029d`;\nexport const u = 1;";
  const { stderr } = await synth(project({ "ci/a.ts": definition("a", { top, lane: "timout: 1" }) }));
  expect(stderr).toMatch(/^ci\/a\.ts:6:14: error/m);
});

test("an error in a script whose tag comes from a call is at the script", async () => {
  const top = "const tagFor = () => (strings, ...holes) => sh(strings, ...holes);";
  const source = definition("a", { top, command: "a ${{}}" }).replace("[sh`", "[tagFor()`");
  expect((await synth(project({ "ci/a.ts": source }))).stderr).toMatch(/^ci\/a\.ts:3:\d+: error/m);
});

test("a check with no cache reads each kind of file as synth does", async () => {
  const top = `import { version } from "./data.json" with { type: "json" };
    import cast from "./cast.mts";
    import text from "./tool.js" with { type: "text" };`;
  const root = project({
    "ci/data.json": '{ "version": "1" }',
    "ci/cast.mts": 'export default <string>"cast";',
    "ci/tool.js": "null",
    "ci/a.ts": definition("a", { top, command: "echo ${[version, cast, text]}" }),
  });
  await synth(root);
  expect(read(root, A)).toContain("echo 1 cast null");
  rmSync(cacheFolder(root), { recursive: true });
  expect((await synth(root, ["--check"])).exitCode).toBe(0);
});

test("each file knows its own place, and a script that names import.meta stays as it is", async () => {
  const root = project({
    "ci/deep/own.ts":
      'const __dirname = "own"; const { url } = import.meta; export default [__dirname, url, __filename];',
    "ci/deep/old.cjs": "module.exports = __dirname;",
    "ci/a.ts": definition("a", {
      top: 'import own from "./deep/own"; import old from "./deep/old.cjs";',
      command: "echo import.meta.url __dirname ${[...own, old, __dirname]}",
    }),
  });
  await synth(root);
  expect(read(root, A).replaceAll(realpathSync(root), "")).toContain(
    "echo import.meta.url __dirname own file:///ci/deep/own.ts /ci/deep/own.ts /ci/deep /ci\n",
  );
});

test("a header names the file that calls pipeline(), also from a function, after an await or when imported late", async () => {
  const root = project({
    "ci/make.ts": definition("made").replace("export default", "export default () =>"),
    "ci/a.ts": 'import make from "./make"; export default make();',
    "ci/b.ts": definition("b", { top: 'export const late = (await import("./late")).default;' }),
    "ci/late.ts": definition("late"),
    "lanewright.config.ts":
      'import a from "./ci/a"; import b, { late } from "./ci/b"; export default { pipelines: [a, b, late] };',
  });
  await synth(root);
  const sources = ["made", "b", "late"].map(
    (name) => /from (\S+)\./.exec(read(root, `.github/workflows/${name}.yml`))[1],
  );
  expect(sources).toEqual(["ci/make.ts", "ci/b.ts", "ci/late.ts"]);
});

test("comments inside an expression change nothing", async () => {
  const top = 'const target = String(1) && // one\n\n// ci/b.ts\n"docs";';
  const root = project({ "ci/a.ts": definition("a", { top, command: "make ${target}" }) });
  await synth(root);
  expect(read(root, A)).toMatch(/from ci\/a\.ts[^]*make docs/);
});

test("a config may start with a hashbang", async () => {
  const config = '#!/usr/bin/env node\nimport a from "./ci/a";\nexport default { pipelines: [a] };';
  const root = project({ "lanewright.config.ts": config });
  await synth(root);
  expect(read(root, A)).toContain("from ci/a.ts");
});
