import { expect, test } from "vitest";
import { findProcess, fromPs } from "../../src/runtime/monitor/process/table";

test("ps gives the same process table as /proc", () => {
  const { pid, parent, group } = findProcess(process.pid);
  expect(fromPs("-A")).toContainEqual({
    pid,
    parent,
    group,
    cpuMs: expect.any(Number),
    started: fromPs("-p", `${pid}`)[0].started,
  });
});
