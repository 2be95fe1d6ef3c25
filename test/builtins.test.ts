import os from "node:os";
import { build } from "esbuild";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { requiredBuiltins } from "../scripts/build/builtins";
import { scratch } from "./support/cli";

const SOURCE = `import os, { type CpuInfo, EOL as end } from "node:os";
import {
  basename,
} from "node:path";
import * as util from "node:util";
console.log(util.format("%j", [end, os.EOL, basename("a/b")]));`;

test("a bundle has the same bytes whatever else the Node.js that builds it exports", async () => {
  const options = { bundle: true, minify: true, write: false, platform: "node", plugins: [requiredBuiltins] };
  const absWorkingDir = scratch({ "a.ts": SOURCE });
  const bundle = async () => (await build({ ...options, absWorkingDir, entryPoints: ["a.ts"] })).outputFiles[0].text;
  const before = await bundle();
  const later = "q".repeat(2000);
  os[later] = 1;
  onTestFinished(() => void delete os[later]);
  expect(await bundle()).toBe(before);
  expect((await execa(process.execPath, { input: before })).stdout).toBe('["\\n","\\n","b"]');
});
