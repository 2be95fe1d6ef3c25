#!/usr/bin/env node
import { builtPath, builtUrl } from "../common/package-files";
import { RUNTIME_COMMANDS } from "./runtime-commands";

const given = process.argv.slice(2);
const [name = "", ...args] = given[0] === "help" && given[1] !== undefined ? [given[1], "--help"] : given;

// Neither kind of command loads the other's code.
if (Object.hasOwn(RUNTIME_COMMANDS, name)) {
  const bundle = `runtime/${name}/index.mjs`;
  process.argv = [process.execPath, builtPath(bundle), ...args];
  await import(builtUrl(bundle));
} else {
  const { runAuthoring }: typeof import("./authoring") = await import(builtUrl("authoring.js"));
  await runAuthoring(name, args);
}
