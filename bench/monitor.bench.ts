import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, statSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fairEnv, isQuick, lanewright, median, peakMegabytes, printTable, timeProcess } from "./measure";

const cwd = mkdtempSync(join(tmpdir(), "lanewright-bench-"));
const log = join(cwd, "train.log");
const monitor = lanewright("monitor", "--gpu=off", "--max-restarts=0", `--state=${cwd}/state`, "--reset");
const loss = (step: number): string => (1 + 1 / step + Math.abs(Math.sin(step))).toFixed(4);

const FORMATS: Record<string, (step: number) => string> = {
  Trainer: (n) =>
    `\r 25%|██▌       | ${n}/90000000 [16:40<50:00,  2.00s/it]` +
    (n % 10
      ? ""
      : `\r          \r{'loss': '${loss(n)}', 'grad_norm': '0.9017', 'learning_rate': '1.5e-05', 'epoch': '0.25'}\n`),
  Lightning: (n) =>
    `\rEpoch 0:  33%|███▎      | ${n}/90000000 [02:05<04:10,  4.00it/s, v_num=3, train_loss=${loss(n)}]`,
  Megatron: (n) =>
    ` [2026-03-14 08:10:00.204518] iteration ${n}/90000000 | consumed samples: ${n * 256} | elapsed time per iteration (ms): 1204.6 | learning rate: 2.4E-04 | lm loss: ${loss(n)}E+00 | loss scale: 1.0 | grad norm: 0.188 |\n`,
  torchtitan: (n) =>
    `[rank0]:[titan] 2026-03-14 09:20:28,317 - root - INFO - \x1b[31mstep: ${n}  \x1b[32mloss:  ${loss(n)}  \x1b[33mgrad_norm:  6.2218  \x1b[34mtps: 6,412\x1b[39m\n`,
  nanoGPT: (n) => `iter ${n}: loss ${loss(n)}, time 415.00ms, mfu 33.18%\n`,
  "JSON lines": (n) => `{"step": ${n}, "loss": ${loss(n)}, "lr": 0.0003, "grad_norm": 1.92}\n`,
  "general reader": (n) =>
    `08/03 22:09:24 - mmengine - INFO - Epoch(train)  [1][${n}/90000000]  lr: 2.0000e-02  eta: 0:39:15  time: 0.0578  loss: ${loss(n)}  loss_cls: 0.21\n`,
  "NCCL debug lines": (n) =>
    `node-a:4100:${n} [0] NCCL INFO Channel 0${n % 8}/0 : 0[0] -> 1[1] via P2P/CUMEM comm 0x55d0 nRanks 8\n`,
};

/** Seconds from a shell's last act to the time stamp of the monitor's incident. An orphan holds the output open. */
function secondsToNotice(what: string, before: string, act: string) {
  const samples = Array.from({ length: 9 }, (_, run) => {
    const events = join(cwd, `events-${Date.now()}.jsonl`);
    const script = `sleep 30 & echo step 1 loss 2; ${before}; sleep 0.${301 + run * 37}; date +%s%3N > acted; ${act}`;
    spawnSync(monitor[0]!, [...monitor.slice(1), `--events=${events}`, "--", "sh", "-c", script], {
      cwd,
      env: fairEnv,
    });
    const incident = readFileSync(events, "utf8")
      .split("\n")
      .find((line) => line.includes('"incident"'))!;
    return (Date.parse(JSON.parse(incident).time) - Number(readFileSync(join(cwd, "acted"), "utf8"))) / 1000;
  });
  return { Noticed: what, "median s": median(samples).toFixed(3), "worst of 9 s": Math.max(...samples).toFixed(3) };
}

/** A long log repeats 100 MB of distinct lines. */
function writeLog(line: (step: number) => string, megabytes: number): number {
  const [file, blocks] = [openSync(log, "w"), [] as Buffer[]];
  for (let step = 1, size = 0; size < 100e6; size += blocks.at(-1)!.length) {
    blocks.push(Buffer.from(Array.from({ length: 1000 }, () => line(step++)).join("")));
  }
  for (let written = 0; written < megabytes; written += 100) for (const block of blocks) writeSync(file, block);
  // A run that ends without its framework's closing line has crashed.
  writeSync(file, "\n{'train_runtime': 1.5}\n");
  closeSync(file);
  return statSync(log).size / 1e6;
}

function measure(name: string, line: (step: number) => string, megabytes: number) {
  const size = writeLog(line, megabytes);
  const row: Record<string, string | number> = { Log: name, MB: Math.round(size) };
  const commands = {
    "--inspect": lanewright("monitor", "--inspect", log),
    live: [...monitor, "--", "cat", log],
  };
  for (const [mode, command] of Object.entries(commands)) {
    const options = { cwd, env: fairEnv, stdio: ["ignore", "ignore", "pipe"] as ["ignore", "ignore", "pipe"] };
    row[`${mode} MB/s`] = Math.round(size / timeProcess(command, { ...options, runs: megabytes > 100 ? 1 : 3 }));
    row[`${mode} peak MB`] = Math.round(peakMegabytes(command, options));
  }
  return row;
}

try {
  printTable([
    secondsToNotice("death", ":", "kill -KILL $$"),
    secondsToNotice("divergence", "echo step 2 loss nan; echo step 3 loss nan", "echo step 4 loss nan; wait"),
  ]);
  printTable([
    ...Object.entries(FORMATS).map(([name, line]) => measure(name, line, 100)),
    ...(isQuick
      ? []
      : [
          measure("Trainer", FORMATS.Trainer!, 2000),
          measure("one endless line", () => "0123456789/ step ".repeat(9), 2000),
        ]),
  ]);
} finally {
  rmSync(cwd, { recursive: true });
}
