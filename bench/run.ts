import { cpus } from "node:os";
import { namesToRun } from "../scripts/names-to-run";

// Runs every bench/NAME.bench.ts, or only those named: npm run bench -- synth
const named = process.argv.slice(2).filter((word) => word !== "--quick");
const wanted = namesToRun(import.meta.dirname, ".bench.ts", "benchmark", named);

console.log(`Node.js ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`);
for (const name of wanted) {
  console.log(`\n## ${name}\n`);
  await import(`./${name}.bench.ts`);
}
