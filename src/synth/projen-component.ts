import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { ProjectOptions } from "projen";
// Importing all of projen takes 0.2 s longer than these three.
import { Component } from "projen/lib/component.js";
import { Project } from "projen/lib/project.js";
import { ProjenrcFile } from "projen/lib/projenrc.js";
import type { Config } from "../builders/config";
import { ExpectedError } from "../common/errors";
import { supervisor } from "../diagnostics/supervisor";
import { configDigest, HANDED_CONFIG, otherConfigError } from "./handed-config";
import { builtPath } from "./package-files";
import { keepInstalled } from "./keep-installed";
import { CONFIG_FILE, PROJENRC_COMMAND, PROJENRC_FILE } from "./places";
import { announce } from "./report";
import { synthesize } from "./synthesize";

/**
 * Writes your pipelines whenever projen synthesizes a project, of any type.
 * The files are not projen's own, which it would overwrite unasked and hide from diffs as generated.
 * @example
 * const project = new CiProject(); // or any other projen project
 * new Lanewright(project);
 */
export class Lanewright extends Component {
  /** It loads lanewright.config.ts itself. Under `lanewright projenrc`, handing it `config` saves a second process. */
  constructor(
    project: Project,
    private readonly config?: Config,
  ) {
    super(project);
    keepInstalled(project);
  }

  /** Before projen writes anything, so that an error leaves its files alone too. */
  override preSynthesize(): void {
    const root = this.project.outdir;
    try {
      // Only our own loader guards a definition's logic.
      if (this.config && supervisor) announce(synthesize(this.config, { root }), root);
      else synthesizeElsewhere(root, this.config);
    } catch (error) {
      if (!(error instanceof ExpectedError)) throw error;
      // Thrown, it would be printed with projen's stack around it.
      process.stderr.write(`lanewright: ${error.message}\n`);
      process.exit(error.exitCode);
    }
  }
}

/** Has a second process load the project's config, which must be the same as `given`. */
function synthesizeElsewhere(root: string, given: Config | undefined): void {
  if (given && !existsSync(join(root, CONFIG_FILE))) throw otherConfigError();
  const env = { ...process.env, [HANDED_CONFIG]: given && configDigest(given) };
  // Not execa, which every run of `npx projen` would have to load.
  const { status } = spawnSync(process.execPath, [builtPath("cli.js"), "synth"], { cwd: root, env, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

/** Options of a `CiProject`. */
export interface CiProjectOptions extends Partial<ProjectOptions> {
  /** What `npx projen` runs to get here. */
  readonly projenrcCommand?: string;
}

/**
 * A projen project for a repository in any language. It manages `.projen/` and no other file of yours.
 * @example
 * const project = new CiProject();
 * new Lanewright(project);
 * project.synth();
 */
export class CiProject extends Project {
  constructor({ projenrcCommand = PROJENRC_COMMAND, ...options }: CiProjectOptions = {}) {
    super({ name: basename(resolve(options.outdir ?? ".")), ...options });
    this.tryRemoveFile(".gitignore");
    this.tryRemoveFile(".gitattributes");
    // With no manifest yet, projen would read every file in the repository and delete any that mentions its marker.
    this.addExcludeFromCleanup("**");
    for (const name of ["build", "eject", "pre-compile", "compile", "post-compile", "test", "package"])
      this.tasks.removeTask(name);
    this.defaultTask?.exec(projenrcCommand);
    if (existsSync(join(this.outdir, PROJENRC_FILE))) new TypeScriptProjenrc(this);
  }
}

/** Without it, projen's own files tell their readers to edit .projenrc.js. */
class TypeScriptProjenrc extends ProjenrcFile {
  readonly filePath: string = PROJENRC_FILE;
}
