import { expect, test } from "vitest";
import { expandMatrix } from "../../src/model/matrix";

const cells = (entries) => expandMatrix({ kind: "listed", entries });

test("an include extends the cells that it agrees with, may overwrite what an earlier one added, and is otherwise a new cell", () => {
  const include = [
    { tier: "slow" },
    { tier: "fast", gpu: "b200" },
    { os: "rocky", root: true },
    { os: "arch" },
    { os: "arch", gpu: "b200" },
  ];
  expect(cells({ os: ["rocky", "debian"], gpu: ["b200", "l4"], include })).toEqual([
    { os: "rocky", gpu: "b200", tier: "fast", root: true },
    { os: "rocky", gpu: "l4", tier: "slow", root: true },
    { os: "debian", gpu: "b200", tier: "fast" },
    { os: "debian", gpu: "l4", tier: "slow" },
    { os: "arch" },
    { os: "arch", gpu: "b200" },
  ]);
});

test("an exclude matches part of a cell or of an object, and an include can bring the cell back", () => {
  const hw = [
    { name: "l4", gb: 24 },
    { name: "b200", gb: 180 },
  ];
  expect(cells({ hw, n: [1], exclude: [{ hw: { name: "l4" } }] })).toEqual([{ hw: hw[1], n: 1 }]);
  expect(cells({ n: [1, 2], exclude: [{ n: 2 }], include: [{ n: 2, again: true }] })).toEqual([
    { n: 1 },
    { n: 2, again: true },
  ]);
});
