import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../common/errors";
import { slug } from "../../common/names";
import { hasErrors, type Problem, reportInto } from "../../common/problem";
import { checkBuildkiteKeys } from "../../importer/buildkite/mistakes";
import { writeTypeScript } from "../../importer/write";
import { defaultFile, type Pipeline } from "../../model/pipeline";
import { hasHeader } from "../../synth/header";
import { loadPipelineFile } from "../../targets/read";
import { type Candidate, canStayAt, pathFrom } from "./files";
import type { Project } from "./project";
import { disproveRoundTrip } from "./prove";

export type Outcome =
  | {
      readonly kind: "imported";
      readonly pipeline: Pipeline;
      readonly source: string;
      readonly problems: readonly Problem[];
    }
  | { readonly kind: "skipped"; readonly reason: string }
  | { readonly kind: "refused"; readonly problems: readonly Problem[] };

/** One file's TypeScript, once it is proven to give the same pipeline back. Nothing is written. */
export async function convert({ location, isNamed, isNested }: Candidate, project: Project): Promise<Outcome> {
  const skip = (reason: string): Outcome => ({ kind: "skipped", reason });
  const path = pathFrom(project.outdir, location);
  if (lstatSync(location).isSymbolicLink())
    return skip("it is a link, which synth would replace. Import the file that it leads to");
  const { pipeline: read, problems, text = "", isOtherYaml } = loadPipelineFile(location);
  if (hasHeader(text)) return skip("Lanewright wrote it");
  if (project.makerOf(path) !== undefined) return skip(`pipeline "${project.makerOf(path)}" already makes it`);
  if (isOtherYaml && !isNamed) return skip("it is no pipeline");
  if (!read)
    return isNested && !/(^|\/)(\.github\/workflows\/[^/]+|\.buildkite\/.+)$/.test(path)
      ? skip("it is no pipeline")
      : { kind: "refused", problems };
  const target = read.targets[0]!;
  const stays = canStayAt(path, target);
  if (isNested && !stays && target === "github") return skip("GitHub does not run workflows from its folder");

  const found = [...problems];
  if (target === "buildkite") checkBuildkiteKeys(read, reportInto(found));
  if (hasErrors(found)) return { kind: "refused", problems: found };

  const isOccupied = (name: string): boolean =>
    project.makerOf(defaultFile(name, target)) !== undefined ||
    existsSync(join(project.outdir, defaultFile(name, target)));
  const folder = /^\.buildkite\/(.+)\//.exec(path)?.[1];
  const name = project.freeName(
    folder ? `${slug(folder) || "in"}-${read.name}`.slice(0, 90) : read.name,
    (wanted) => !stays && isOccupied(wanted),
  );
  const pipeline = { ...read, name, files: { [target]: stays ? path : defaultFile(name, target) } };
  let reasons: string[];
  try {
    const source = await writeTypeScript(pipeline, project.style);
    reasons = await disproveRoundTrip(source, text, pipeline);
    if (reasons.length === 0) return (project.claim(pipeline), { kind: "imported", pipeline, source, problems: found });
  } catch (error) {
    // A fault of ours with one file must not cost the others.
    reasons = [`Lanewright cannot write it as TypeScript: ${messageOf(error)}`];
  }
  return { kind: "refused", problems: reasons.map((message) => ({ severity: "error", message, origin: read.origin })) };
}
