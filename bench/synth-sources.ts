import { upTo } from "./measure";

// The same workflows for each tool: one TypeScript file each, with 10 jobs of 10 steps, a matrix, needs and expressions.

const CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1";
const each = (count: number, line: (index: number) => string): string => upTo(count, line).join("\n");
const command = (workflow: number, job: number, step: number, edit: number): string =>
  `make w${workflow}-j${job}-s${step} EDIT=${edit}`;

export interface Tool {
  /** One workflow's source. `edit` changes its commands. */
  readonly source: (index: number, edit: number) => string;
  /** The files that load them all. */
  readonly entries: (count: number) => Record<string, string>;
}

const imports = (count: number): string => each(count, (index) => `import w${index} from "./ci/w${index}";`);
const list = (count: number): string => `[${upTo(count, (index) => `w${index}`).join(", ")}]`;

export const ours: Tool = {
  source: (
    index,
    edit,
  ) => `import { checkout, github, lane, pipeline, pullRequest, push, runner, sh } from "lanewright";
const hosted = runner.hosted("ubuntu-24.04");
${each(
  10,
  (
    job,
  ) => `const job${job} = lane("job-${job}", { runsOn: hosted, timeout: "30m", ${job > 0 ? `needs: [job${job - 1}], ` : ""}matrix: { python: ["3.12", "3.13"] }, steps: ({ matrix }) => [
  checkout(),
${each(9, (step) => `  sh\`${command(index, job, step, edit)}${step % 3 === 0 ? " ${matrix.python} ${github.sha}" : ""}\`.named("Step ${step}"),`)}
] });`,
)}
export default pipeline("w${index}", { on: [push({ branches: ["main"] }), pullRequest()], lanes: [${upTo(
    10,
    (job) => `job${job}`,
  ).join(", ")}] });
`,
  entries: (count) => ({
    "lanewright.config.ts": `import { defineConfig } from "lanewright";\n${imports(count)}\nexport default defineConfig({ pipelines: ${list(count)} });\n`,
  }),
};

/** Synth puts guards around logic, to refuse it on an expression. This costs the peers nothing. */
export const oursWithConditions: Tool = {
  ...ours,
  source: (index, edit) =>
    `const isLong = false;\n${ours.source(index, edit).replaceAll('"30m"', 'isLong ? "2h" : "30m"')}`,
};

const plainSteps = (index: number, job: number, edit: number, wrap = ""): string => `[
  ${wrap}({ uses: "${CHECKOUT}", with: { "persist-credentials": false } }),
${each(9, (step) => {
  const values = step % 3 === 0;
  return `  ${wrap}({ name: "Step ${step}", ${values ? 'env: { PYTHON: "${{ matrix.python }}", SHA: "${{ github.sha }}" }, ' : ""}run: '${command(index, job, step, edit)}${values ? ' "$PYTHON" "$SHA"' : ""}' }),`;
})}
]`;
const needs = (job: number): string => (job > 0 ? `needs: ["job-${job - 1}"], ` : "");
const ON = 'on: { push: { branches: ["main"] }, pull_request: {} }, permissions: { contents: "read" }';

export const projenPeer: Tool = {
  source: (index, edit) => `import { github } from "projen";
export default (hub: github.GitHub) => {
const workflow = new github.GithubWorkflow(hub, "w${index}");
workflow.on({ push: { branches: ["main"] }, pullRequest: {} });
${each(10, (job) => `workflow.addJob("job-${job}", { runsOn: ["ubuntu-24.04"], timeoutMinutes: 30, permissions: {}, ${needs(job)}strategy: { matrix: { domain: { python: ["3.12", "3.13"] } } }, steps: ${plainSteps(index, job, edit)} });`)}
};
`,
  entries: (count) => ({
    ".projenrc.ts": `import { javascript, typescript } from "projen";\n${imports(count)}
const project = new typescript.TypeScriptProject({ name: "peer", defaultReleaseBranch: "main", projenrcTs: true, packageManager: javascript.NodePackageManager.NPM });
for (const add of ${list(count)}) add(project.github!);
project.synth();\n`,
  }),
};

export const gagen: Tool = {
  source: (index, edit) => `import { job, step, workflow } from "gagen";
${each(10, (job) => `const job${job} = job("job-${job}", { runsOn: "ubuntu-24.04", timeoutMinutes: 30, ${job > 0 ? `needs: [job${job - 1}], ` : ""}strategy: { matrix: { python: ["3.12", "3.13"] } }, steps: ${plainSteps(index, job, edit, "step")} });`)}
export default workflow({ name: "w${index}", ${ON}, jobs: [${upTo(10, (job) => `job${job}`).join(", ")}] });
`,
  entries: (count) => ({
    "main.ts": `import { writeFileSync } from "node:fs";\n${imports(count)}
${list(count)}.forEach((one, index) => writeFileSync(".github/workflows/w" + index + ".yml", one.toYamlString()));\n`,
  }),
};
