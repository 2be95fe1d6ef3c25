import type { Pipeline } from "../../model/pipeline";
import type { Output } from "../output";
import { printYaml } from "../yaml/print";
import { lowerForGithub } from "./lower/lower";
import { printWorkflow } from "./print";
import { validateWorkflow } from "./validate";

export function renderGithub(pipeline: Pipeline, output: Output): void {
  const tree = printWorkflow(lowerForGithub(pipeline, output.report), output);
  validateWorkflow(tree, output.report, { imported: pipeline.imported });
  output.addFile(pipeline.files.github!, printYaml(tree, output.header));
}
