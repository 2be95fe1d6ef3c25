import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { repositoryAt } from "../test/support/git";
import { SHAPES } from "./graph-shapes";
import { lanewright, peakMegabytes, printTable, timeProcess } from "./measure";

const SIZES = [300, 3000];

const rows = Object.entries(SHAPES).flatMap(([shape, make]) =>
  SIZES.map((size) => {
    const cwd = mkdtempSync(join(tmpdir(), "lanewright-"));
    const { git, commit } = repositoryAt(cwd);
    const { file, text } = make(size, 30);
    git("init", "--initial-branch=main");
    commit({ [file]: text });
    writeFileSync(join(cwd, file), make(size, 45).text);
    const time = (args: string[], exitCodes = [0]): number =>
      timeProcess(lanewright(...args), { cwd, runs: 1, exitCodes });
    const row = {
      Shape: shape,
      Size: size,
      "check, s": time(["check", file], [0, 1]),
      "check, MB": Math.round(peakMegabytes(lanewright("check", file), { cwd })),
      "plan, s": time(["plan", file, "--event", "pull_request"]),
      "graph, s": time(["graph", file]),
      "diff, s": time(["diff"]),
      "import, s": time(["import"]),
    };
    rmSync(cwd, { recursive: true });
    return row;
  }),
);
printTable(rows);
