import { namesToRun } from "../scripts/names-to-run";

// Plays every demo/NAME.demo.ts, or only those named: npm run demo -- gate
for (const name of namesToRun(import.meta.dirname, ".demo.ts", "demo", process.argv.slice(2))) {
  console.log(`\n== ${name} ==\n`);
  await import(`./${name}.demo.ts`);
}
