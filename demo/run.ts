import { readdirSync } from "node:fs";
import { didYouMean } from "../src/common/suggest";

// Plays every demo/NAME.demo.ts, or only those named: npm run demo -- gate
const all = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.demo\.ts$/.exec(file)?.[1] ?? []);
const wanted = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = wanted.find((name) => !all.includes(name));
if (unknown !== undefined) {
  console.error(`No demo is named "${unknown}".${didYouMean(unknown, all)}`);
  process.exit(2);
}

for (const name of wanted) {
  console.log(`\n== ${name} ==\n`);
  await import(`./${name}.demo.ts`);
}
