import { execaSync } from "execa";
import workstationGate from "../../examples/workstation-gate";
import { writeFiles } from "../support/cli";
import { projectWith } from "../support/project";

export const TRAINS = `echo '{"loss": 1.9}' >"$1/result.json"`;
export const ONLY_SAYS_SO = "echo training has started";

/** A repository with the generated workstation gate on main, and a branch with `changes` checked out. */
export function workstationProject(train, changes = { VERSION: "1.5.0\n" }) {
  const root = projectWith(workstationGate, { VERSION: "1.4.0\n", "tools/smoke.sh": "true", "tools/train.sh": train });
  const git = (...args) =>
    execaSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.test", ...args], { cwd: root }).stdout;
  const base = git("rev-parse", "HEAD");
  git("checkout", "--quiet", "-b", "topic");
  writeFiles(root, changes);
  git("add", "--all");
  git("commit", "--quiet", "--message=Change");
  return { root, git, base, head: git("rev-parse", "HEAD") };
}
