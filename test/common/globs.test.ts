import fc from "fast-check";
import { expect, test } from "vitest";
import { compileFilter, matchesChanges, matchesFilter, patternProblem } from "../../src/common/globs";

// Patterns and matches from GitHub's filter pattern cheat sheet, each with near misses.
test.each([
  ["Octo*", "Octocat Octo", "octocat Octo/cat"],
  ["[CB]at", "Cat Bat", "Rat CBat"],
  ["[1-2]00", "100 200", "300"],
  ["feature/*", "feature/my-branch feature/your-branch", "feature/a/b feature"],
  ["feature/**", "feature/beta-a/my-branch feature/your-branch feature/mona/the/octocat", "features/a"],
  ["releases/mona-the-octocat", "releases/mona-the-octocat", "releases/mona-the-octocat2"],
  ["*", "main releases README.md server.rb .gitignore", "a/b"],
  ["**", "all/the/branches every/tag all/the/files.md .github/a.yml", ""],
  ["*feature", "mona-feature feature ver-10-feature", "a/feature"],
  ["v2*", "v2 v2.0 v2.9", "v1"],
  ["v[12].[0-9]+.[0-9]+", "v1.10.1 v2.0.0", "v3.0.0 v1..1 v1x1x1"],
  ["*.jsx?", "page.js page.jsx", "page.jsxx page.jsa"],
  ["*.js", "app.js index.js", "js/index.js"],
  ["**.js", "index.js js/index.js src/js/app.js", "index.jsx"],
  ["docs/*", "docs/README.md docs/file.txt", "docs/mona/octocat.txt"],
  ["docs/**", "docs/README.md docs/mona/octocat.txt", "a/docs/b docs"],
  ["docs/**/*.md", "docs/README.md docs/mona/hello-world.md docs/a/markdown/file.md", "docs/a.txt docs.md"],
  ["**/docs/**", "docs/hello.md dir/docs/my-file.txt space/docs/plan/space.doc", "mydocs/a"],
  ["**/README.md", "README.md js/README.md", "OLD_README.md"],
  ["**/*src/**", "a/src/app.js my-src/code/js/app.js", "srcs/app.js"],
  ["**/*-post.md", "my-post.md path/their-post.md", "post.md"],
  ["**/migrate-*.sql", "migrate-10909.sql db/migrate-v1.0.sql db/sept/migrate-v1.sql", "db/remigrate-1.sql"],
  ["*.md !README.md", "hello.md", "README.md docs/hello.md"],
  ["*.md !README.md README*", "hello.md README.md README.doc", "docs/hello.md"],
  ["releases/** !releases/**-alpha", "releases/10 releases/beta/mona", "releases/10-alpha releases/beta/3-alpha"],
  ["a!b {c,d} (e|f) c\\+\\+/** 😀+", "a!b {c,d} (e|f) c++/x 😀😀", "c e cc/x"],
  ["!docs/**", "", "docs/a src/a"],
])("%s", (patterns, matches, misses) => {
  const words = (text) => text.split(" ").filter(Boolean);
  expect(words(`${matches} ${misses}`).filter(compileFilter(words(patterns)))).toEqual(words(matches));
});

test("an escaped name matches itself and nothing longer", () => {
  const property = fc.property(fc.string({ minLength: 1, unit: "binary" }), fc.string(), (odd, plain) => {
    const name = odd + plain;
    const filter = compileFilter([name.replace(/[*?+[!\\]/g, "\\$&")]);
    return filter(name) && !filter(`${name}\n`) && !filter(`x${name}`);
  });
  fc.assert(property, { seed: 1 });
});

test("a pattern either compiles or is refused with a reason", () => {
  const patterns = fc.string({ unit: fc.constantFrom(..."az09-_.*?+[]!\\/^") });
  const property = fc.property(
    patterns,
    (p) => Boolean(patternProblem(p)) || typeof matchesFilter([p], "a") === "boolean",
  );
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test.each([
  ["c++/**", "Write \\+"],
  ["*?", "no character before it"],
  ["v[9-0]", "ranges such as 0-9"],
  ["v[0-9", "Write \\["],
  ["src\\", "Separate folders with /"],
  ["!", "is empty"],
])("%s is refused", (pattern, reason) => {
  expect(() => compileFilter([pattern])).toThrow(reason);
});

test("one file that passes the filters is enough", () => {
  expect(matchesChanges({ paths: ["src/**"] }, ["a.md", "src/a.py"])).toBe(true);
  expect(matchesChanges({ paths: ["src/**"] }, [])).toBe(false);
  expect(matchesChanges({ pathsIgnore: ["**.md"] }, ["a.md", "docs/b.md"])).toBe(false);
  expect(matchesChanges({ pathsIgnore: ["**.md"] }, ["a.md", "b.py"])).toBe(true);
  expect(matchesChanges({}, [])).toBe(true);
});
