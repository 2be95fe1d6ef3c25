import { expect, test } from "vitest";
import { conductOf } from "../../src/synth/reuse/conduct";
import { asJavaScript } from "../../src/synth/reuse/facts";
import { parseJavaScript } from "../../src/synth/sources/syntax";

const CASES = {
  pure: [
    'import { plan } from "./other"; export const when = plan.outputs.push.is("true").or(plan.outputs.keys);',
    'export enum Size { Small = "small", Large = 2 } enum Own { One }',
    'import { sizes } from "./other"; for (const [at] of sizes.entries()) [...sizes.keys()].sort(); Object.values(sizes).sort();',
    'import { docker, sh } from "lanewright"; export default [docker.push(sh`a ${1}`)];',
    'export * from "./other"; export const sizes = Object.entries({ a: 1 }).map(([key, value]) => key + value);',
    'import { sh } from "lanewright"; import { plan, key } from "./other"; export default sh`a ${plan[key]} ${plan.push}`;',
    "export const list = []; for (const size of [1, 2]) list.push(size);",
    "export function all() { const found = {}; let count = 0; for (const key of ['a']) found[key] = count++; return found; }",
    "export const sorted = (names: string[]) => [...names].sort().concat(Object.keys({}).sort());",
    "export const slug = (process: string) => process.replace(/ /g, '-');",
  ],
  reads: [
    "export const flavour = process.env.FLAVOUR;",
    "export const own = (process: string) => process; export const flavour = process.env.FLAVOUR;",
    'import { readFileSync } from "node:fs"; export const text = readFileSync("a", "utf8");',
    "export const day = new Date().getDay();",
    "export const pick = Math.random();",
    "export const here = import.meta.url;",
    "export const text = (1000).toLocaleString();",
    "export const here = __dirname;",
  ],
  writes: [
    "let count = 0; export const next = () => count++;",
    "const seen = new Set(); export const note = (name) => seen.add(name);",
    "export const counter = () => { let count = 0; return () => (count += 1); };",
    'import { defaults } from "./other"; defaults.timeout = "5m";',
    'import { labels } from "./other"; const own = labels; own.push("a");',
    'import { labels } from "./other"; let own = []; own = labels; own.push("a");',
    'import { labels } from "./other"; const own = { labels }; own.labels.sort();',
    'import { labels } from "./other"; const { constructor } = labels;',
    'import { seen } from "./other"; ["a"].forEach(seen.add, seen);',
    'import { labels } from "./other"; const { pop } = labels; pop.call(labels);',
    'import { labels } from "./other"; labels?.pop();',
    'import { labels } from "./other"; export const all = ((own) => { own[0] = "a"; })(labels || {});',
    'console.log("hello");',
    'import { labels } from "./other"; labels["re" + "verse"]();',
    'import { defaults } from "./other"; [defaults.timeout] = ["5m"];',
    'import { defaults } from "./other"; delete defaults.timeout;',
    'import { defaults } from "./other"; Object.assign(defaults, {});',
    'import { defaults } from "./other"; import merge from "lodash"; merge(defaults, {});',
    'import { writeFileSync } from "node:fs"; writeFileSync("a", "");',
    'process.env.FLAVOUR = "mint";',
    "globalThis.shared;",
    "export const word = /\\w+/g;",
    "export const names = new Map().keys();",
    "export function* numbers() { yield 1; }",
    "export class Counter {}",
    'await import("./other");',
  ],
};

test.each(Object.entries(CASES).flatMap(([conduct, sources]) => sources.map((source) => [conduct, source])))(
  "%s: %s",
  async (conduct, source) => {
    expect(conductOf(parseJavaScript(await asJavaScript("a.ts", source)))).toBe(conduct);
  },
);
