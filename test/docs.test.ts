import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as api from "lanewright";
import { expect, test } from "vitest";
import { lanewright, repositoryRoot } from "./support/cli";
import { configFor, typeErrors, userRepository } from "./support/user-repository";

const pages = ["README.md", ...readdirSync(join(repositoryRoot, "docs")).map((file) => `docs/${file}`)].map((path) => ({
  path,
  text: readFileSync(join(repositoryRoot, path), "utf8"),
}));

// A sample may be followed by "<!-- part of FILE -->" or "<!-- part of what synth prints -->", and then that output.
const samples = pages.flatMap(({ path, text }) =>
  [...text.matchAll(/^```ts\n([^]*?)^```\n(?:\n<!-- part of (.+) -->\n\n```\w+\n([^]*?)^```)?/gm)].map(
    ([, code, source, output], place) => ({ name: `${path.replace(/\W/g, "-")}-${place}`, code, source, output }),
  ),
);

/** A sample with no import of its own may use any of the package's names. */
const asModule = (code) =>
  /^import /m.test(code)
    ? code
    : `import { ${Object.keys(api)
        .filter((name) => !new RegExp(`(const|let) ${name}\\b`).test(code))
        .join(", ")} } from "lanewright";\n${code}`;

test("every sample compiles", async () => {
  const files = Object.fromEntries(samples.map(({ name, code }) => [`${name}.ts`, asModule(code)]));
  const root = userRepository(files);
  symlinkSync(join(repositoryRoot, "node_modules/vitest"), join(root, "node_modules/vitest"));
  expect((await typeErrors(root, Object.keys(files))).map(({ message }) => message)).toEqual([]);
});

test.each(samples.filter(({ code }) => /^export default (?!defineConfig)/m.test(code)))(
  "$name synthesizes, to the output that is shown",
  async ({ code, source, output }) => {
    const root = userRepository({ "ci/sample.ts": asModule(code), "lanewright.config.ts": configFor("sample") });
    const { exitCode, stderr } = await lanewright(["synth"], { cwd: root });
    if (source === "what synth prints") return expect(stderr).toContain(output);
    expect([exitCode, stderr.includes("warning:")], stderr).toEqual([0, false]);
    if (source) expect(readFileSync(join(root, source), "utf8")).toContain(output);
  },
);

test("every link leads to a file, and the README lists every page", () => {
  const links = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => [path, join(dirname(path), target)]),
  );
  expect(links.filter(([, target]) => !existsSync(join(repositoryRoot, target)))).toEqual([]);
  expect(
    pages
      .slice(1)
      .map(({ path }) => path)
      .filter((path) => !links.some(([from, target]) => from === "README.md" && target === path)),
  ).toEqual([]);
});
