import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import * as z from "zod";
import { ExpectedError } from "../../../common/errors";
import { compileFilter } from "../../../common/globs";
import { writeAtomically } from "../../../common/write-atomically";
import { readJson } from "../../host/files";
import type { Host } from "../../host/host";
import { statusCommit } from "../identity";
import type { GateSpec } from "../spec/gate";
import type { Plan } from "./plan";

type Build = NonNullable<GateSpec["build"]>;

const manifestSchema = z.object({
  version: z.literal(1),
  ciVersion: z.string(),
  commit: z.string().optional(),
  run: z.string().optional(),
  legs: z.array(z.string()),
});

export function stageFolder(storage: string, spec: GateSpec, plan: Plan): string {
  return join(storage, spec.name, "builds", plan.ciVersion);
}

/** Runs the build. The manifest is written last, so a folder without one is a build that did not finish. */
export async function stage(build: Build, folder: string, plan: Plan, host: Host): Promise<void> {
  mkdirSync(folder, { recursive: true });
  const { failed, exitCode, signal } = await execa("bash", ["-eo", "pipefail", "-c", build.command], {
    env: { STAGE_DIR: folder, CI_VERSION: plan.ciVersion },
    stdio: ["ignore", process.stderr, process.stderr],
    reject: false,
  });
  if (failed) throw new ExpectedError(`The build failed (${signal ?? `status ${exitCode}`}).`);
  requireProducts(build, folder);
  const manifest = {
    version: 1,
    ciVersion: plan.ciVersion,
    commit: statusCommit(host),
    run: host.run.runUrl,
    legs: plan.legs,
  };
  writeAtomically(join(folder, "manifest.json"), JSON.stringify(manifest, null, 2));
}

/** Checks that the staged build is whole, and is of the commit that will get the verdict. */
export function checkStaged(build: Build, folder: string, plan: Plan, host: Host): void {
  const path = join(folder, "manifest.json");
  if (!existsSync(path)) throw new ExpectedError(`No finished build is staged at ${folder}.`);
  const manifest = manifestSchema.safeParse(readJson(path, "the build's manifest")).data;
  if (!manifest) throw new ExpectedError(`${path} is not a manifest of this version. Build again.`);
  const commit = statusCommit(host);
  if (manifest.commit !== commit) {
    throw new ExpectedError(
      `${plan.ciVersion} was built from ${manifest.commit}, but this run's verdict is for ${commit}. Build again, or run the gate on that commit.`,
    );
  }
  requireProducts(build, folder);
  if (plan.reuse)
    host.log(`Reusing ${plan.ciVersion}, staged by ${manifest.run ?? "a terminal"} from ${manifest.commit}.`);
}

function requireProducts({ produces }: Build, folder: string): void {
  const files = produces.length > 0 ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const matcher = (pattern: string): ((file: string) => boolean) =>
    compileFilter([pattern.replace(/^\.\/|\/$/g, "").replaceAll("+", "\\+")]);
  const missing = produces.filter((pattern) => !files.some(matcher(pattern)));
  if (missing.length > 0) throw new ExpectedError(`The build in ${folder} lacks: ${missing.join(", ")}.`);
}
