import { format, type Options } from "prettier";
import { defaultFile, type Pipeline } from "../model/pipeline";
import { writeBuildkitePipeline } from "./buildkite/pipeline";
import { literalCode, objectCode } from "./code/literals";
import { Module } from "./code/module";
import { indentBlocks } from "./code/templates";
import { writeWorkflow } from "./github/workflow";

/** The TypeScript whose default export builds this imported pipeline. `style` is the project's own for prettier. */
export async function writeTypeScript(pipeline: Pipeline, style: Options = {}): Promise<string> {
  const module = new Module();
  const { name, files } = pipeline;
  const target = pipeline.targets[0]!;
  const own = (target === "github" ? writeWorkflow : writeBuildkitePipeline)(pipeline, module);
  const options = objectCode(
    [
      ["imported", "true"],
      ["files", files[target] === defaultFile(name, target) ? undefined : literalCode(files)],
      ...module.comments(pipeline),
      ...own,
    ],
    true,
  );
  const source = module.source(`${module.use("pipeline")}(${literalCode(name)}, ${options})`);
  // The line ends and the contents of templates are part of the scripts.
  const fixed = {
    parser: "babel-ts",
    plugins: [],
    endOfLine: "lf",
    embeddedLanguageFormatting: "off",
    requirePragma: false,
  } satisfies Options;
  const settings = { printWidth: 120, ...style, ...fixed };
  const { code, isSettled } = indentBlocks(await format(source, settings), settings.printWidth);
  return isSettled ? code : format(code, settings);
}
