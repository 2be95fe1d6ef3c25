import { docker, monitoredTraining, runner, secrets, sh } from "lanewright";

const image = docker.build({ context: "packages/trainer" }).named("Build the image");

export default monitoredTraining({
  runsOn: runner.gpu("gpu-8x", { vendor: "nvidia", gpus: 8, caches: { HF_HOME: "/mnt/cache/huggingface" } }),
  schedule: "0 19 * * *",
  timeout: "12h",
  prepare: [image],
  train: docker.run(
    image.outputs.image,
    sh`torchrun --nproc-per-node 8 -m trainer.finetune --output_dir "$LANEWRIGHT_CHECKPOINT_DIR"`,
  ),
  checkpoints: "/mnt/checkpoints/finetune-1",
  resumeArg: "--resume_from_checkpoint",
  webhook: secrets("TRAINING_WEBHOOK"),
  onFinish: (checkpoint) => sh`bash tools/publish_model.sh ${checkpoint}`.named("Publish the model"),
});
