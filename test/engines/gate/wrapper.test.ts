import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { wrapper } from "../../../src/runtime/gate/wrapper/source";
import { cleanResult, gateIn, leg, verdicts } from "../../runtime/gate/support/gate";
import { scratch } from "../../support/cli";

test("the wrapper passes shellcheck as POSIX sh", async () => {
  expect(await execa("shellcheck", ["--shell=sh", "-"], { input: wrapper, reject: false })).toMatchObject({
    stdout: "",
    exitCode: 0,
  });
});

const where = async (program) => (await execa("sh", ["-c", `command -v ${program}`])).stdout;

test.each(["busybox", "bash"])("it works where sh is %s and all else is BusyBox, with no Node.js", async (shell) => {
  const bin = join(scratch(), "bin");
  mkdirSync(bin);
  const busybox = await where("busybox");
  for (const applet of (await execa(busybox, ["--list"])).stdout.split("\n")) {
    symlinkSync(applet === "sh" ? await where(shell) : busybox, join(bin, applet));
  }
  const hidden = `setsid env -i ${bin}/sh -c "${bin}/sleep 1; echo '{\\"reason\\":\\"done\\"}' >$LEG_DIR/state.json" >/dev/null 2>&1 &`;
  const legs = {
    detached: leg(`! command -v node; ${hidden}`, { result: cleanResult, host: "box", gpus: 1 }),
    stalled: leg("sleep 280", { stall: "1s", host: "box", gpus: 1 }),
    piped: leg("false | cat"),
    secret: leg('echo "$KEY"; exit 3', { secrets: { KEY: { env: "SOURCE" } } }),
  };
  const { gate } = gateIn(
    { legs, hosts: { box: {} } },
    { env: { PATH: bin, CUDA_VISIBLE_DEVICES: "0,1", SOURCE: "hunter22" } },
  );
  const result = await gate(["run", "--format", "json"]);
  expect(verdicts(result)).toEqual({
    detached: "pass at outcome",
    stalled: "fail at health",
    piped: "fail at outcome",
    secret: "fail at outcome",
  });
  expect(JSON.parse(result.stdout).legs.secret.log).toBe("***");
});
