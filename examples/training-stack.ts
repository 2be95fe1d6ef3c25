import { runner, sh, trainingStack } from "lanewright";

export default trainingStack({
  directory: "packages/trainer",
  branches: ["develop"],
  cuda: "12.6",
  fleet: runner.selfHosted("build-fleet"),
  cpu: {
    env: { PYTHONPATH: "src" },
    checks: {
      "Import the model catalogue": sh`python -c 'from trainer.catalogue import MODELS; print(sorted(MODELS))'`,
      "Run the tests that need no GPU": sh`pytest -x ${["tests/data", "tests/rewards", "tests/quantize"]}`,
      "Take a small corpus through every stage": sh`bash tools/corpus_smoke.sh`,
    },
  },
  gpu: {
    runner: { caches: { HF_HOME: "/mnt/cache/huggingface" } },
    checks: { "Test the CUDA kernels": sh`pytest -x tests/kernels` },
    retry: { patterns: ["CUDA-capable device(s) is/are busy or unavailable"] },
  },
});
