import { releaseGate, runner, sh } from "lanewright";

// With no scheduler, the legs are processes on the runner.
export default releaseGate({
  name: "workstation-gate",
  runsOn: runner.selfHosted("workstation"),
  scopes: { version: "VERSION" },
  build: { command: sh`cp -R tools "$STAGE_DIR"`, produces: ["tools/train.sh"] },
  legs: {
    smoke: { command: sh`bash tools/smoke.sh`, duration: "10m" },
    train: {
      command: sh`bash "$STAGE_DIR/tools/train.sh" "$LEG_DIR"`,
      duration: "2h",
      result: { file: "result.json", metrics: { loss: { max: 2.5 } } },
    },
  },
});
