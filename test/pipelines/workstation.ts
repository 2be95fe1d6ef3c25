import workstationGate from "../../examples/workstation-gate";
import { repositoryAt } from "../support/git";
import { projectWith } from "../support/project";

export const TRAINS = `echo '{"loss": 1.9}' >"$1/result.json"`;
export const ONLY_SAYS_SO = "echo training has started";

/** A repository with the generated workstation gate on main, and a branch with `changes` checked out. */
export function workstationProject(train, changes = { VERSION: "1.5.0\n" }) {
  const root = projectWith(workstationGate, { VERSION: "1.4.0\n", "tools/smoke.sh": "true", "tools/train.sh": train });
  const { git, commit } = repositoryAt(root);
  const base = git("rev-parse", "HEAD");
  git("checkout", "--quiet", "-b", "topic");
  return { root, git, base, head: commit(changes) };
}
