import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { format, resolveConfig } from "prettier";

// Rewrites the tables of events and permissions from GitHub's schema: npx tsx scripts/github-schema.ts

interface Definition {
  readonly "one-of"?: readonly string[];
  readonly "allowed-values"?: readonly string[];
  readonly string?: { readonly constant?: string };
  readonly mapping?: { readonly properties?: Readonly<Record<string, string | { readonly type: string }>> };
}

const root = resolve(import.meta.dirname, "..");
export const tablePath = resolve(root, "src/model/github-schema.ts");
export const definitions: Readonly<Record<string, Definition | undefined>> = JSON.parse(
  readFileSync(resolve(root, "node_modules/@actions/workflow-parser/dist/workflow-v1.0.min.json"), "utf8"),
).definitions;

export function propertiesOf(name: string): [key: string, type: string][] {
  return Object.entries(definitions[name]?.mapping?.properties ?? {}).map(([key, type]) => [
    key,
    typeof type === "string" ? type : type.type,
  ]);
}

export async function renderTables(): Promise<string> {
  const events = propertiesOf("on-mapping-strict").map(([event, type]) => {
    const filters = propertiesOf(`${type}-mapping`).map(([key]) =>
      key.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()),
    );
    return `${event}: ${JSON.stringify({ filters, types: definitions[`${type}-activity-type`]?.["allowed-values"] ?? [] })}`;
  });
  const permissions = propertiesOf("permissions-mapping").map(
    ([scope, type]) =>
      `"${scope}": ${JSON.stringify(definitions[type]?.["one-of"]?.map((level) => definitions[level]?.string?.constant))}`,
  );
  const source = `// Written by scripts/github-schema.ts from the schema in @actions/workflow-parser.

    export const GITHUB_EVENTS = { ${events.join(",\n")} } as const;

    export const GITHUB_PERMISSIONS = { ${permissions.join(",\n")} } as const;`;
  return format(source, { ...(await resolveConfig(tablePath)), parser: "typescript" });
}

if (process.argv[1] === import.meta.filename) writeFileSync(tablePath, await renderTables());
