import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { diagnose } from "../../../src/runtime/monitor/log/diagnosis";
import { RunLog } from "../../../src/runtime/monitor/log/run-log";
import { bar } from "./reading";

const logs = join(import.meta.dirname, "fixtures/logs");
const expected = JSON.parse(readFileSync(join(logs, "expected.json"), "utf8"));
const sample = (name) => readFileSync(join(logs, name), "utf8");

function read(text, { sizes = [Infinity], pattern } = {}) {
  const [log, bytes] = [new RunLog(pattern), Buffer.from(text)];
  const input = log.input();
  for (let at = 0, turn = 0; at < bytes.length; turn++)
    input.write(bytes.subarray(at, (at += sizes[turn % sizes.length])));
  input.end();
  return diagnose(log);
}
const lines = (make, steps) => steps.map(make).join("\n") + "\n";
const dict = (loss, norm = 1) => `\r   \r{'loss': ${loss}, 'grad_norm': ${norm}, 'epoch': 0.1}\n`;
const traceback = (last) =>
  `Traceback (most recent call last):\n  File "t.py", line 1, in <module>\n    main()\n${last}\n`;

describe.each(Object.keys(expected))("%s", (name) => {
  test("is diagnosed alike however its bytes are split", () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 });
    const alike = fc.property(sizes, (cut) => void expect(read(sample(name), { sizes: cut })).toEqual(expected[name]));
    fc.assert(alike, { seed: 7, numRuns: 20, examples: [[[1]], [[Infinity]]] });
  });

  test.each(["[rank3]: ", " 5: ", "(RayTrainWorker pid=81) ", "2026-03-14T08:00:02.1140000Z "])(
    "and behind %j, with CRLF",
    (prefix) => {
      expect(read(prefix + sample(name).replaceAll("\n", `\r\n${prefix}`))).toEqual(expected[name]);
    },
  );

  test.each(["hf4-completed.log", "hf4-zero-loss-nan-grad.log"])("and when it starts over after %s", (earlier) => {
    const started = "\n***** Running training *****\n";
    expect(read(sample(earlier) + started + sample(name))).toEqual(expected[name]);
  });
});

// Each makes the line of step n; the second column is the total that it shows.
const unseen = {
  mmengine: [
    (n, loss) =>
      `08/03 22:09:24 - mmengine - INFO - Epoch(train)  [1][ ${n}/900]  lr: 2.0e-02  eta: 0:39:15  loss: ${loss}  loss_cls: 0.5`,
    900,
  ],
  "mmengine by iteration": [
    (n, loss) => `INFO - Iter(train) [  ${n}/900]  lr: 1e-3  decode.loss_ce: 0.4  loss: ${loss}`,
    900,
  ],
  mmdetection: [
    (n, loss) =>
      `mmdet - INFO - Epoch [3][${n}/900]\tlr: 2.0e-02, s0.loss_cls: 0.21, bbox_loss: 0.3, loss: ${loss}, grad_norm: 0.06`,
    900,
  ],
  detectron2: [
    (n, loss) => `[03/14 08:00:02 d2.utils.events]:  eta: 1:02:03  iter: ${n}  total_loss: ${loss}  loss_cls: 0.2`,
    null,
  ],
  "PyTorch's MNIST example": [(n, loss) => `Train Epoch: 1 [${n}/900 (1%)]\tLoss: ${loss}`, 900],
  "PyTorch's ImageNet example": [
    (n, loss) => `Epoch: [4][  ${n}/900]\tTime  0.31 ( 0.35)\tLoss ${loss} (2.5e+00)\tAcc@1  41.2`,
    900,
  ],
  timm: [(n, loss) => `Train: 3 [ ${n}/900 (  8%)]  Loss: ${loss} (4.61)  Time: 0.4s,  612.1/s  LR: 1.0e-03`, 900],
  Keras: [(n, loss) => `\b\b\b\r  ${n}/900 [=>....] - ETA: 3s - loss: ${loss} - accuracy: 0.8`, 900],
  "Keras 3": [
    (n, loss) => `\x1b[1m ${n}/900\x1b[0m \x1b[32m━━\x1b[0m 2s 3ms/step - accuracy: 0.8 - loss: ${loss}`,
    900,
  ],
  fairseq: [
    (n, loss) => `| INFO | train_inner | epoch 001:    ${n} / 900 loss=${loss}, nll_loss=9.1, ppl=512, gnorm=1.2`,
    900,
  ],
  "llm.c": [(n, loss) => `step   ${n}/900 | loss ${loss} (+0.12z)| norm 0.31 (-0.4z)| lr 6.0e-04 | 300 ms`, 900],
  torchtune: [(n, loss) => bar(n, 900, `1|${n}|Loss: ${loss}: `), 900],
  diffusers: [(n, loss) => bar(n, 900, "Steps: ", `, loss=${loss}, lr=1e-5`), 900],
  "NeMo 2": [
    (n, loss) => `Training epoch 0, iteration ${n}/900 | lr: 1e-4 | global_batch_size: 8 | reduced_train_loss: ${loss}`,
    900,
  ],
  LitGPT: [(n, loss) => `Epoch 1 | iter ${n} step 3 | loss train: ${loss}, val: n/a | iter time: 310 ms`, null],
  MaxText: [
    (n, loss) => `completed step: ${n}, seconds: 1.2, TFLOP/s/device: 150.1, total_weights: 8192, loss: ${loss}`,
    null,
  ],
  "ms-swift": [(n, loss) => `{'loss': ${loss}, 'token_acc': 0.5, 'global_step/max_steps': '${n}/900'}`, 900],
  "LLaMA-Factory": [(n, loss) => `{"current_steps": ${n}, "total_steps": 900, "loss": ${loss}, "lr": 1e-5}`, 900],
  Swin: [(n, loss) => `(main.py 216): INFO Train: [2/300][${n}/900]\teta 0:40:54\tloss ${loss} (6.6)`, 900],
  "PyTorch's language model example": [
    (n, loss) => `| epoch   1 |   ${n}/  900 batches | lr 20.00 | ms/batch 11.61 | loss  ${loss} | ppl 9.1`,
    900,
  ],
  "verl under NumPy 2": [(n, loss) => `step:${n} - actor/pg_loss:np.float64(${loss}) - perf/mfu:0.3`, null],
  MiniMind: [(n, loss) => `Epoch:[1/2](${n}/900), loss: ${loss}, aux_loss: 0.0000`, 900],
  YOLOv7: [(n, loss) => bar(n, 900, `   3/299   5.1G   ${loss}   0.02   0.01   0.07   31   640:`), 900],
  "Ultralytics' own bar": [
    (n, loss) => `\r\x1b[K   3/30   4.4G   ${loss}   2.3   1.4   37   640: 4% ╸─────────── ${n}/900 2.1it/s 5.0s<3:10`,
    900,
  ],
  logfmt: [(n, loss) => `level=info step=${n} train/loss=${loss} val_loss=9.9`, null],
};

test.each(Object.entries(unseen))("the format of %s needs no configuration", (_, [line, totalSteps]) => {
  const healthy = lines((n) => line(n, 10 / n), [10, 20, 40]);
  expect(read(healthy)).toEqual({ state: "running", step: 40, totalSteps, loss: 0.25, cause: null });
  expect(read(healthy + lines((n) => line(n, "nan"), [50, 60, 70]))).toMatchObject({
    state: "diverged",
    step: 70,
    loss: 0.25,
  });
});

const running = bar(10, 100) + dict(2.5);
test.each([
  [
    "two NaNs and a recovery",
    lines((loss, n) => `step ${n} loss ${loss}`, [2, "nan", "nan", 1.5]),
    { state: "running" },
  ],
  [
    "one NaN from eight ranks",
    lines((rank) => `[rank${rank}]: step 5 loss nan`, [0, 1, 2, 3, 4, 5, 6, 7]),
    { state: "running" },
  ],
  ["zero losses with finite gradients", running + dict(0).repeat(5), { state: "running", loss: 0 }],
  [
    "NaN in evaluation alone",
    running + "{'eval_loss': nan}\nval step 3 loss nan\n".repeat(5),
    { state: "running", loss: 2.5 },
  ],
  [
    "an error that training outlives",
    running + traceback("OSError: flaky") + bar(11, 100),
    { state: "running", step: 11 },
  ],
  [
    "an ignored exception",
    running + "Exception ignored in: <function f>\n" + traceback("OSError: x"),
    { state: "running" },
  ],
  [
    "a KeyError about train_runtime",
    running + traceback("KeyError: 'train_runtime'"),
    { state: "crashed", cause: "error" },
  ],
  [
    "an exception after a peer's NCCL error",
    running + "NCCL error in: x\n" + traceback("IndexError: 7"),
    { cause: "error" },
  ],
  ["a step named in an error", running + traceback("ValueError: bad batch at step 77"), { step: 10 }],
  ["a script's own NaN guard", running + traceback("ValueError: loss is NaN"), { state: "diverged" }],
  ["a bar that prepares data", bar(5000, 5000) + "\n" + running, { step: 10, totalSteps: 100 }],
  ["an evaluation bar that lost its escape codes", running + bar(3, 25), { step: 10, totalSteps: 100 }],
  [
    "a resume after a crash",
    running + traceback("OSError: x") + bar(0, 100) + bar(6, 100),
    { state: "running", step: 6 },
  ],
  ["a last report that is NaN", running + dict(0, "nan") + "{'train_runtime': 3.1}", { state: "diverged" }],
  ["a step in a checkpoint's name", "Restoring states from out/epoch=1-step=60.ckpt", { step: null }],
  [
    "the monitor's own lines",
    running + "{'train_runtime': 3.1}\n[monitor] Training finished (step 9/9, loss 1).",
    { state: "completed", step: 10 },
  ],
  [
    "a planned pause",
    "[exiting program at iteration 5] datetime: x\n[INFO] Process 4 exits successfully.",
    { state: "running" },
  ],
  ["a traceback glued to an endless line", running + ".".repeat(1e6) + traceback("MemoryError"), { cause: "oom" }],
])("%s", (_, text, diagnosis) => {
  expect(read(text)).toMatchObject(diagnosis);
});

test("a user's pattern replaces the built-in formats, in JavaScript's or Python's spelling", () => {
  const text = "tick 7 → coût 0.5\nstep 99 loss 3\n";
  expect(read(text, { pattern: String.raw`tick (?P<step>\d+) → coût (?<loss>\S+)` })).toMatchObject({
    step: 7,
    loss: 0.5,
  });
  expect(() => read(text, { pattern: "tick (.*)" })).toThrow("needs a group named step or loss");
  expect(() => read(text, { pattern: "(?<step>" })).toThrow("must be a regular expression");
});

const barWith = (label, n, postfix) => `${label}:  1%| | ${n}/500 [00:01<00:01, 9.00it/s, ${postfix}]`;
test.each([
  ["Diffusers", (n, loss) => barWith("Steps", n, `lr=1e-4, step_loss=${loss}`)],
  ["a running average", (n, loss) => barWith("steps", n, `avr_loss=${loss}`)],
  ["a bar that names other work", (n, loss) => barWith("Training latest tokenizer", n, `loss=${loss}`)],
  ["Composer", (n, loss) => `[batch=${n}/100]:\n\t Train loss/train/total: ${loss}`],
  ["verl", (n, loss) => `(TaskRunner pid=1) step:${n} - actor/pg_loss:${loss} - actor/grad_norm:0.1`],
  ["a loss on a line after its step", (n, loss) => `[step=${n}/1000]\n    train/CE loss=${loss}`],
  ["a run named test", (n, loss) => `INFO test-run-7 step ${n}/100 loss ${loss}`],
  ["a path with test in it", (n, loss) => `[/home/a/test/train.py:12] step ${n}/100 running_loss=${loss}`],
  ["a line that ends in validation", (n, loss) => `step ${n}: train loss ${loss}, val loss 3.3`],
  ["a line that begins with validation", (n, loss) => `epoch ${n} | val acc 0.5 | train loss ${loss}`],
  ["a bare loss after validation's", (n, loss) => `step ${n} | val loss 3.3 | loss ${loss}`],
  ["a bare loss after val/ figures", (n, loss) => `step=${n} val/acc=0.5 val/loss=3.3 loss=${loss}`],
  ["a section after validation's", (n, loss) => `step ${n} | Val: loss 3.3 | Train: acc 0.5 loss ${loss}`],
  ["a dict with validation", (n, loss) => `{'step': ${n}, 'eval/loss': 3.3, 'loss': ${loss}}`],
  ["a bar's label with validation", (n, loss) => barWith(`val loss 3.3, train loss ${loss}`, n, "lr=1")],
  ...['"val": {"loss": 3.3}', '"eval": 0.5'].map((field) => [
    `JSON with ${field}`,
    (n, loss) => `{"step": ${n}, ${n > 1 ? `${field}, ` : ""}"loss": ${loss}}`,
  ]),
])("divergence is seen in %s", (_, line) => {
  const text = lines((n) => line(n, n > 2 ? "nan" : 2.1), [1, 2, 3, 4, 5]);
  expect(read(text)).toMatchObject({ state: "diverged", step: 5, loss: 2.1 });
});

test.each([
  ["settings", "min loss: inf\nlowest loss = inf\nprevious loss: inf\nclip loss: inf\n"],
  ["a record yet to be set", lines((n) => `step ${n} | min loss inf | loss 2`, [1, 2, 3])],
  ["each rank's warning", "step 1 loss 2\n" + "WARNING: loss nan in this batch, skipping\n".repeat(8)],
  ["each node's copy of one report", running + bar(20, 100) + dict(0, "nan").repeat(4)],
  ["an evaluation's dict", running + "Eval metrics: {'loss': nan, 'accuracy': 0.3}\n".repeat(4)],
  ["an evaluation's own step loss", lines((n) => `step ${n} lr 0.1\nval/step_loss nan`, [1, 2, 3])],
  ["a dev split", lines((n) => `{"step": ${n}, "split": "dev", "loss": NaN}`, [1, 2, 3])],
  ["validation beside a sound loss", lines((n) => `step ${n} | Val: loss nan | Train: loss 2`, [1, 2, 3])],
  ["an evaluation's second loss", lines((n) => `Eval ${n}: val loss nan, total loss nan`, [1, 2, 3])],
  ["an evaluation on training data", lines((n) => `Evaluating train split, step ${n} loss nan`, [1, 2, 3])],
  ["nested JSON", lines((n) => `{"step": ${n}, "val": {"loss": NaN}, "loss": 2}`, [1, 2, 3])],
])("NaN in %s is no divergence", (_, text) => expect(read(text).state).toBe("running"));

describe.each(["\u00a0", "\u202f", "\u2009"])("the space %j", (space) => {
  test.each(Object.keys(expected))("does for a plain one in %s", (name) => {
    expect(read(sample(name).replaceAll(" ", space))).toEqual(expected[name]);
  });

  test.each([
    undefined,
    String.raw`step (?<step>\d+) loss: (?<loss>\S+)`,
    `step (?<step>\\d+) loss:${space}(?<loss>\\S+)`,
  ])("hides no NaN, with the pattern %s", (pattern) => {
    const log = lines((step) => `step ${step} loss:${space}${step > 2 ? "nan" : 2}`, [1, 2, 3, 4, 5, 6]);
    expect(read(log, { pattern })).toMatchObject({ step: 6, state: "diverged" });
  });
});
