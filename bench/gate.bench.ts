import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { printCostOfLostNode } from "./gate-lost-node";
import { printCostOfPolls } from "./gate-polls";

await printCostOfLostNode();
const root = mkdtempSync(join(tmpdir(), "lanewright-"));
try {
  await printCostOfPolls(root);
} finally {
  rmSync(root, { recursive: true, force: true });
}
