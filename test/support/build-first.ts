import { buildAll } from "../../scripts/build/all";

let built;

// Tests drive the real command line and the real bundles, so they must be fresh. Vitest calls this once a project.
export default () => (built ??= buildAll());
