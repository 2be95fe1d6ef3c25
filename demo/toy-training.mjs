// Fits y = 3x by gradient descent. Its first launch is killed at step 25, and its second turns to NaN at step 45.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const { LANEWRIGHT_CHECKPOINT: checkpoint, LANEWRIGHT_ATTEMPT: attempt } = process.env;
let { step, weight } = checkpoint
  ? JSON.parse(readFileSync(`${checkpoint}/model.json`, "utf8"))
  : { step: 0, weight: 0 };

while (step < 60) {
  step += 5;
  if (attempt === "1" && step === 25) process.kill(process.pid, "SIGKILL");
  if (attempt === "2" && step === 45) weight = NaN;
  weight -= 0.25 * (weight - 3);
  console.log(`step ${step}/60 loss ${((weight - 3) ** 2).toFixed(4)}`);
  if (step % 10 === 0) {
    mkdirSync(`out/step_${step}`, { recursive: true });
    writeFileSync(`out/step_${step}/model.json`, JSON.stringify({ step, weight }));
  }
  await sleep(150);
}
