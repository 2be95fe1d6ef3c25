import { expect, test } from "vitest";
import { gateIn, githubJob, leg } from "./support/gate";

test("every command prints one JSON value when asked to", async () => {
  const { gate } = gateIn({ legs: { a: leg("exec sleep 280") }, build: { command: "true" } });
  for (const command of ["resolve", "stage", "preflight", "dispatch", "status", "stop", "reap", "sweep", "close"]) {
    const { stdout } = await gate([command, "--format", "json"]);
    expect(JSON.parse(stdout), command).toBeTypeOf("object");
  }
});

test("stop refuses a list of legs, since it would stop the others too", async () => {
  const { gate } = gateIn({ legs: { a: leg("true") } });
  expect(await gate(["stop", "--legs", "a"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('"gate stop" takes no --legs'),
  });
});

test("a leg that never got to its work says why", async () => {
  const { gate } = gateIn({
    legs: {
      hosted: leg("true", { host: "box" }),
      unprepared: leg("true", { setup: { command: "exit 7", timeout: "1m", attempts: 1 } }),
      misplaced: leg("echo {} >r.json", { result: { file: "r.json" } }),
    },
    hosts: { box: { setup: "echo no such package; exit 3" } },
  });
  expect(JSON.parse((await gate(["run", "--format", "json"])).stdout).legs).toMatchObject({
    hosted: { detail: "could not start: the host's setup failed", log: expect.stringContaining("no such package") },
    unprepared: { detail: "setup failed with status 7" },
    misplaced: { detail: "wrote no result at $LEG_DIR/r.json" },
  });
});

test("two jobs that one run cannot tell apart, as when it calls a workflow twice, spare each other", async () => {
  const { gate } = gateIn({ legs: { a: leg("exec sleep 280") } });
  const live = async () => JSON.parse((await gate(["status", "--format", "json"], githubJob())).stdout).length;
  const [first, second] = [githubJob(), githubJob()];
  for (const job of [first, second]) await gate(["dispatch"], job);
  expect(await live()).toBe(2);
  await gate(["stop"], first);
  expect(await live()).toBe(1);
  await gate(["reap"], githubJob({ attempt: 2 }));
  expect(await live()).toBe(0);
});
