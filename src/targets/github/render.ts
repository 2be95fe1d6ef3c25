import { fileOf, type Pipeline } from "../../model/pipeline";
import type { Output } from "../output";
import { printYaml } from "../../yaml/print";
import { failingOnDroppedOutputs } from "./lower/dropped-outputs";
import { withImageTagsAsOutputs } from "./lower/image-outputs";
import { lowerForGithub } from "./lower/lower";
import { askForRefresh } from "./lower/relay";
import { askForReruns } from "./lower/rerun";
import { withDefaultsWhereNeeded } from "./lower/run-defaults";
import { printWorkflow } from "./print";
import { validateWorkflow } from "./validate";
import { writePodTemplates } from "./pod-templates";

/** Returns the pipeline as it was lowered. */
export function renderGithub(pipeline: Pipeline, output: Output): Pipeline {
  const workflow = lowerForGithub(pipeline, output.report);
  // These change only how outputs travel and where defaults stand, which plans and checks need not know.
  const written = withDefaultsWhereNeeded(failingOnDroppedOutputs(withImageTagsAsOutputs(workflow)));
  const tree = printWorkflow(output.pin?.(written) ?? written, output);
  validateWorkflow(tree, output.report, { imported: pipeline.imported });
  output.addFile(fileOf(pipeline, "github"), printYaml(tree, output.header));
  writePodTemplates(workflow, output);
  askForReruns(pipeline, workflow, output);
  askForRefresh(pipeline, workflow, output);
  return workflow;
}
