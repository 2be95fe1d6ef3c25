import { ciCommands, vars } from "lanewright";

export default ciCommands({
  organization: "acme",
  prefixes: {
    "/ci": { pipeline: "engine-tests", setupSteps: ["image"] },
    "/amd-ci": { pipeline: "engine-amd", name: "AMD CI", retryOnNewCommit: false, waitsFor: "commanded-builds" },
  },
  readyLabels: ["ready", "ready-run-all-tests"],
  trustedUsers: vars("CI_TRUSTED_USERS"),
});
