import { fileOf, type Pipeline } from "../../model/pipeline";
import type { Output } from "../output";
import { printYaml } from "../../yaml/print";
import { lowerForBuildkite } from "./lower/lower";
import { noTriggerSteps } from "./no-trigger";
import { printPipeline } from "./print";
import { reportSecretLike, reportSecretLikeInputs } from "./secret-like";
import { behindSelectionStep } from "./selection";
import { setUpNotes } from "./set-up";
import { withoutUnusedKeys } from "./unused-keys";
import { validateSteps } from "./validate";

export function renderBuildkite(pipeline: Pipeline, output: Output): Pipeline {
  const { selection } = pipeline;
  const whole = lowerForBuildkite(pipeline, output);
  const untriggered = selection || pipeline.imported ? [] : noTriggerSteps(pipeline, whole.nodes);
  const nodes = [...whole.nodes, ...untriggered];
  validateSteps(nodes, pipeline, output.report);
  reportSecretLike(nodes, whole.buildkite, pipeline, output.report);
  reportSecretLikeInputs(pipeline, output.report);
  const lowered = selection
    ? behindSelectionStep(pipeline, whole, selection, output)
    : { ...whole, nodes: [...withoutUnusedKeys(whole.nodes, pipeline), ...untriggered] };
  const header = pipeline.imported ? output.header : `${output.header}\n\n${setUpNotes(pipeline)}`;
  // Paths of single keys name GitHub's unless the pipeline is Buildkite's alone.
  const comments = pipeline.targets.length === 1 ? pipeline.comments : undefined;
  output.addFile(
    fileOf(pipeline, "buildkite"),
    printYaml(printPipeline({ ...lowered, comments }, output.report), header),
  );
  return whole;
}
