import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { repositoryAt } from "../test/support/git";
import { interfacesOf } from "./interfaces";
import { fairEnv, printTable, timeProcess, upTo } from "./measure";

printTable(
  [
    [20, 10],
    [200, 300],
    [1900, 3000],
  ].map(([lanes, files]) => {
    const { path, git, commit } = repositoryAt(mkdtempSync(join(tmpdir(), "lanewright-")));
    git("init", "-q");
    const base = commit();
    commit(Object.fromEntries(upTo(files, (index) => [`src/area${index % 10}/file${index}.py`, ""])));
    const steps = upTo(lanes, (index) => ({ key: `lane${index}`, command: "true", depends_on: "image" }));
    const pathsOf = (index) => [[`src/area${index}/**`, `tests/**/test_${index}_*.py`, "!**.md"]];
    const rules = Object.fromEntries(steps.map(({ key }, index) => [key, { paths: pathsOf(index) }]));
    const pipeline = { steps: [{ key: "image", command: "true" }, ...steps] };
    writeFileSync(join(path, "spec.json"), JSON.stringify({ version: 1, rules, pipeline }));
    const env = { ...fairEnv, BUILDKITE_GIT_DIFF_BASE: base };
    const seconds = Object.entries(interfacesOf("select")).map(([name, start]) => [
      `Seconds, ${name}`,
      timeProcess([...start, "--spec", "spec.json", "--dry-run"], { cwd: path, env }),
    ]);
    rmSync(path, { recursive: true });
    return { Lanes: lanes, "Changed files": files, ...Object.fromEntries(seconds) };
  }),
);
