import { build } from "./build";
import { login, push } from "./registry";
import { run } from "./run";

/** Docker steps for both targets, safe on a host that jobs share. */
export const docker = Object.freeze({
  /** Builds an image under a tag that only this job has, and removes the tag afterwards. `outputs.image` names it. */
  build,
  /** Runs a script in a container with the workspace, the runner's caches and the GPUs assigned to this runner. The container is removed on every way out. */
  run,
  /** Logs in to a registry, for this job alone. */
  login,
  /** Pushes an image under a further name, such as "registry.example/train:latest". */
  push,
});
