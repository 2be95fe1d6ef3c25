import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { repositoryRoot, scratch } from "./cli";

/** A folder with `files`, in which the built package and projen are installed. */
export function userRepository(files = {}) {
  const root = scratch(files);
  mkdirSync(join(root, "node_modules/.bin"), { recursive: true });
  symlinkSync(repositoryRoot, join(root, "node_modules/lanewright"));
  symlinkSync(join(repositoryRoot, "node_modules/projen"), join(root, "node_modules/projen"));
  symlinkSync(join(repositoryRoot, "dist/cli.js"), join(root, "node_modules/.bin/lanewright"));
  symlinkSync(join(repositoryRoot, "node_modules/projen/bin/projen"), join(root, "node_modules/.bin/projen"));
  return root;
}

/** A config that lists the default exports of ci/NAME.ts. */
export const configFor = (...names) =>
  `import { defineConfig } from "lanewright";\n${names.map((name, place) => `import p${place} from "./ci/${name}";\n`).join("")}export default defineConfig({ pipelines: [${names.map((_, place) => `p${place}`).join(", ")}] });\n`;

/** The strict type checker's errors in these files, as { file, line, message }. */
export async function typeErrors(root, files) {
  const flags = [
    "--ignoreConfig",
    "--noEmit",
    "--strict",
    "--skipLibCheck",
    "--pretty",
    "false",
    "--module",
    "preserve",
    "--target",
    "es2022",
  ];
  const { stdout } = await execa(join(repositoryRoot, "node_modules/.bin/tsc"), [...flags, ...files], {
    cwd: root,
    reject: false,
  });
  return stdout
    .split(/\n(?=\S)/)
    .filter(Boolean)
    .map((message) => {
      const [, file, line] = /^(.+?)\((\d+),/.exec(message) ?? [];
      return { file, line: Number(line), message };
    });
}
