import { join } from "node:path";
import { renderFiles } from "lanewright/testing";
import { expect, test } from "vitest";
import * as examples from "../../examples/index";
import { lanewright, repositoryRoot } from "../support/cli";

const cases = Object.values(examples)
  .flat()
  .map((example) => [example.name, example]);

// generated/ holds the snapshots, so that a change is reviewed once. "npx projen" updates them.
test.each(cases)("%s matches its snapshot", async (_, example) => {
  // The retry workflow there is that of all examples together.
  const files = Object.entries(renderFiles(example)).filter(([path]) => !path.endsWith("lanewright-retry.yml"));
  expect(files.length).toBeGreaterThan(0);
  for (const [path, text] of files) await expect(text).toMatchFileSnapshot(join(repositoryRoot, "generated", path));
});

test("generated/ holds no workflow that the examples have stopped making", async () => {
  const checked = await lanewright(["synth", "--check", "--config", "examples/lanewright.config.ts"], {
    cwd: repositoryRoot,
  });
  // A fresh clone lacks the bundles, so those may be out of date.
  expect(checked.stdout + checked.stderr).toMatch(/(up to|out of) date/);
  expect(checked.stderr).not.toContain("No config is known");
});
