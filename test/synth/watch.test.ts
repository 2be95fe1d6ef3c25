import { rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { cliPath, collectStderr, writeFiles } from "../support/cli";
import { A, definition, project, read, synth } from "../support/definitions";

const until = (check) => vi.waitFor(check, { timeout: 30_000 });

/** Keeps `synth --watch` running until the test ends. The result gives what it has printed. */
function watch(root) {
  const watcher = execa(process.execPath, [cliPath, "synth", "--watch"], { cwd: root, reject: false });
  onTestFinished(() => void watcher.kill());
  return collectStderr(watcher);
}

test("--watch sees each file that a definition imports, reads or looks for", async () => {
  const top = `import { existsSync, readdirSync, readFileSync } from "node:fs";
    import { readFile } from "node:fs/promises";
    import { defineStep } from "lanewright";
    import imported from "./imported.txt";
    const awaited = await readFile(new URL("../data/awaited.yml", import.meta.url), "utf8");
    const policy = defineStep(() => sh\`echo \${readFileSync("policy.toml", "utf8")}\`);
    const words = () => [imported, awaited, readFileSync("VERSION", "utf8"), existsSync("not/yet/there") ? "found" : "none", ...readdirSync("models")];`;
  const root = project({
    "ci/a.ts": definition("a", { top, lane: "steps: () => [sh`echo ${words()}`, policy]" }),
    ...Object.fromEntries(
      ["ci/imported.txt", "data/awaited.yml", "VERSION", "policy.toml", "models/a"].map((path) => [path, "old"]),
    ),
  });
  const printed = watch(root);
  await until(() => expect(printed()).toContain(`wrote ${A}`));

  const save = async (path, word) => {
    writeFiles(root, { [path]: word });
    await until(() => expect(read(root, A)).toContain(word));
  };
  await save("ci/imported.txt", "first");
  await save("data/awaited.yml", "second");
  await save("VERSION", "third");
  await save("policy.toml", "fourth");
  await save("models/fifth", "fifth");
  await save("not/yet/there", "found");
  rmSync(join(root, "data"), { recursive: true });
  await until(() => expect(printed()).toContain("ENOENT"));
  await save("data/awaited.yml", "sixth");
  await save("data/awaited.yml", "seventh");
});

test("--watch reports a config in a missing folder without a stack", async () => {
  const { stderr } = await synth(project(), ["--watch", "--config", "missing/config.ts"]);
  expect(stderr).toContain("There is no file");
  expect(stderr).not.toContain("ENOENT");
});

test("--watch writes after each save, and outlives an error", async () => {
  const root = project({ "ci/b.ts": definition("b", { top: 'import "data:text/javascript,1";' }) });
  const printed = watch(root);
  await until(() => expect(printed()).toContain(`wrote ${A}`));
  writeFiles(root, { "ci/a.ts": "const broken = (;" });
  await until(() => expect(printed()).toContain("ci/a.ts:1:"));
  writeFiles(root, { "ci/a.ts": definition("a", { command: "mended" }) });
  await until(() => expect(read(root, A)).toContain("run: mended"));
});

test("--watch lets go of what earlier saves hold in memory, and goes on", async () => {
  const top = `import { threadId } from "node:worker_threads";
    (globalThis.held ??= []).push(new Array(16e6).fill(0));`;
  const saved = (save) => ({ "ci/a.ts": definition("a", { top, command: `echo save ${save} in \${threadId}` }) });
  const root = project(saved(0));
  watch(root);
  const threads = new Set();
  for (let save = 0; save < 5; save++) {
    const written = new RegExp(`save ${save} in (\\d+)`);
    threads.add(await until(() => written.exec(read(root, A))[1]));
    writeFiles(root, saved(save + 1));
  }
  expect(threads.size).toBeGreaterThan(1);
});
