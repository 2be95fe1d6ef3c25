import { renderFiles } from "lanewright/testing";
import { describeProject } from "../../src/analysis/diff/report";
import { versionOf } from "../../src/analysis/diff/versions";

/** The whole diff between two lists of definitions. */
export function report(before, after, runners = []) {
  const [old, next] = [before, after].map((all) => Object.assign({}, ...all.map((one) => renderFiles(one))));
  const pipelines = after
    .flatMap(({ model }) => Object.values(model.files))
    .map((file) => ({
      file,
      before: versionOf(file, (path) => old[path]),
      after: versionOf(file, (path) => next[path]),
      runners,
    }));
  return describeProject(pipelines, [], []);
}
