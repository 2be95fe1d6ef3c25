import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { commentEvent, pullRequestWorld, SPEC } from "../test/runtime/commands/harness";
import { outcomeOf } from "../test/runtime/commands/invoke";
import { serveWorld } from "../test/support/fakes/world";
import { fairEnv, median, printTable, repositoryRoot } from "./measure";

const bundle = join(repositoryRoot, "dist/runtime/commands/index.mjs");
const folder = mkdtempSync(join(tmpdir(), "lanewright-"));
const [specPath, eventPath] = [join(folder, "spec.json"), join(folder, "event.json")];
writeFileSync(specPath, JSON.stringify({ ...SPEC, botLogin: "github-actions[bot]" }));

/** The vendored bundle as a whole process, against the loopback fakes. */
async function once(login, comments, expected) {
  const now = Date.now();
  const world = pullRequestWorld(undefined, now - 86_400_000);
  world.pulls[42].labels = [{ name: "ready" }];
  world.comments = { 42: [{ body: "Looks good to me. ".repeat(10), user: { login: "wren" }, repeat: comments }] };
  const served = await serveWorld(world, { clock: Date, commandTime: now });
  writeFileSync(eventPath, JSON.stringify(commentEvent(1, "/ci run", login, now)));
  const env = { ...fairEnv, ...served.env, GITHUB_EVENT_NAME: "issue_comment", GITHUB_EVENT_PATH: eventPath };
  const { durationMs } = await execa(process.execPath, [bundle, "--spec", specPath], { env, extendEnv: false });
  await served.close();
  const outcome = outcomeOf(served.world.comments[42].at(-1).body);
  if (outcome !== expected) throw new Error(`${login} was answered with ${outcome}, not ${expected}.`);
  return {
    github: served.github.requests.length,
    buildkite: served.buildkite.requests.length,
    seconds: durationMs / 1000,
  };
}

const rows = [];
for (const [who, login, expected] of [
  ["a writer", "wren", "triggered"],
  ["the author, with the ready label", "nadia", "triggered"],
  ["a stranger", "passerby", "denied-not-author"],
]) {
  for (const comments of [10, 5000, 50_000]) {
    const runs = [];
    while (runs.length < 5) runs.push(await once(login, comments, expected));
    rows.push({
      "`/ci run` by": who,
      Comments: comments,
      "GitHub requests": runs[0].github,
      "Buildkite requests": runs[0].buildkite,
      Seconds: median(runs.map(({ seconds }) => seconds)),
    });
  }
}
rmSync(folder, { recursive: true });
printTable(rows);
