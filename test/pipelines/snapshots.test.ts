import { join } from "node:path";
import { renderFiles } from "lanewright/testing";
import { expect, test } from "vitest";
import * as examples from "../../examples/index";
import { repositoryRoot } from "../support/cli";

const cases = Object.values(examples)
  .flat()
  .flatMap((example) => example.model.targets.map((target) => [example.name, target, example]));

// generated/ holds the snapshots, so that a change is reviewed once. "npx projen" updates them.
test.each(cases)("%s on %s matches its snapshot", async (_, target, example) => {
  const files = Object.entries(renderFiles(example, target));
  expect(files.length).toBeGreaterThan(0);
  for (const [path, text] of files) await expect(text).toMatchFileSnapshot(join(repositoryRoot, "generated", path));
});
