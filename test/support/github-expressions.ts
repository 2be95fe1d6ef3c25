import { data, Evaluator, Lexer, Parser } from "@actions/expressions";

// Evaluates generated text with GitHub's own library, and with none of our code.

export function evaluate(source, contexts = {}, status = {}) {
  const answers = { always: true, success: true, failure: false, cancelled: false, ...status };
  const functions = new Map(
    Object.entries(answers).map(([name, answer]) => [
      name,
      { name, minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(answer) },
    ]),
  );
  const tree = new Parser(
    new Lexer(source).lex().tokens,
    ["github", "vars", "needs", "matrix", "inputs", "env", "runner", "steps", "secrets", "strategy"],
    [...functions.values()],
  ).parse();
  const result = new Evaluator(tree, JSON.parse(JSON.stringify(contexts), data.reviver), functions).evaluate();
  return JSON.parse(JSON.stringify(result, data.replacer));
}

/** A YAML value, in which a lone expression keeps its type and any other becomes text. */
export function evaluateValue(value, contexts = {}) {
  if (typeof value !== "string") return value;
  const pieces = value.split(/\$\{\{((?:'[^']*'|[^'])*?)\}\}/);
  if (pieces.length === 3 && pieces[0] === "" && pieces[2] === "") return evaluate(pieces[1], contexts);
  return pieces
    .map((piece, place) => (place % 2 === 0 ? piece : evaluate(`format('{0}', ${piece})`, contexts)))
    .join("");
}

export function evaluateCondition(condition, contexts, status = {}) {
  const source = String(condition ?? true).replace(/^\$\{\{(.*)\}\}$/s, "$1");
  return Boolean(
    evaluate(
      /\b(always|success|failure|cancelled)\(/.test(source) ? source : `success() && (${source})`,
      contexts,
      status,
    ),
  );
}

/** What a workflow does for an event, if every job that runs succeeds but for those in `results`. Jobs must come after those they need. */
export function playWorkflow(workflow, contexts, { results = {}, outputs = {} } = {}) {
  const needs = {};
  const jobs = {};
  for (const [id, job] of Object.entries(workflow.jobs)) {
    const own = [job.needs ?? []].flat().map((name) => needs[name].result);
    const scope = { vars: {}, ...contexts, needs };
    const runs = evaluateCondition(job.if, scope, {
      success: own.every((result) => result === "success"),
      failure: own.includes("failure"),
    });
    needs[id] = { result: runs ? (results[id] ?? "success") : "skipped", outputs: (runs && outputs[id]) || {} };
    jobs[id] = {
      runs,
      name: evaluateValue(job.name ?? id, scope),
      runsOn: [evaluateValue(job["runs-on"], scope)].flat(),
    };
  }
  const { group, "cancel-in-progress": cancels } = workflow.concurrency ?? {};
  return {
    jobs,
    running: Object.keys(jobs).filter((id) => jobs[id].runs),
    group: evaluateValue(group, contexts),
    cancels: evaluateValue(cancels, contexts),
  };
}
