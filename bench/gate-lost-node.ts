import { gpuHoursToPass } from "../test/soak/lost-node";
import { printTable } from "./measure";

export async function printCostOfLostNode() {
  const clean = await gpuHoursToPass();
  const row = async (title, options, target) => {
    const hours = await gpuHoursToPass(options);
    return {
      Run: title,
      "GPU-hours": hours.toFixed(1),
      "Times a clean run": (hours / clean).toFixed(2),
      Target: target,
    };
  };
  console.log("8 legs of 3 h on a simulated cluster, with one node lost a minute before the end:\n");
  printTable([
    await row("clean", {}, ""),
    await row("submitted again", { loseNode: true }, "1.25"),
    await row("re-run with kept passes", { loseNode: true, resubmits: 0 }, "1.25"),
    await row("re-run of every leg", { loseNode: true, resubmits: 0, keepsPasses: false }, ""),
  ]);
}
