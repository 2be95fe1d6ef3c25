import type { Origin } from "../common/origin";
import { didYouMean } from "../common/suggest";
import type { Declared } from "../model/declared";
import type { Lane } from "../model/lane";
import { allNodes, lanesOf } from "../model/nodes";
import { flattenSteps } from "../model/step";
import type { Hit } from "./rule";
import { RULES } from "./rules/index";
import type { Subject } from "./subject";
import { waiversOn } from "./waivers";

export interface Finding extends Pick<Hit, "severity" | "message" | "fix"> {
  readonly rule: string;
  readonly origin: Origin;
}

const IDS: readonly string[] = RULES.map(({ id }) => id);

/** What every rule finds in a pipeline, less what its comments waive. */
export function findingsOf(subject: Subject): Finding[] {
  const { declared } = subject;
  // The builders make one of these from each lane that is kept from forks, so its findings would be echoes.
  const approvals = new Set(
    lanesOf(declared.nodes).flatMap(({ id, heldBack }) => (heldBack ? [`${id}-approval`] : [])),
  );
  const findings = RULES.flatMap(({ id: rule, find }) =>
    [...find(subject)].flatMap(({ within, key = [], ...hit }) => {
      const parts = [declared, ...within];
      const isWaived = parts.flatMap(waiversOn).some(({ rules, reason }) => reason !== "" && rules.includes(rule));
      return isWaived || approvals.has((within[0] as Lane | undefined)?.id ?? "")
        ? []
        : [{ rule, ...hit, origin: parts.at(-1)!.origin.at(key) }];
    }),
  );
  const parts = allNodes(declared.nodes).flatMap((node) => [
    node,
    ...(node.kind === "lane" ? flattenSteps(node.steps) : []),
  ]);
  return [...findings, ...[declared, ...parts].flatMap(faultyWaivers)];
}

function faultyWaivers(part: Declared): Finding[] {
  return waiversOn(part).flatMap(({ rules, reason, key }) => {
    const unknown = rules.find((rule) => !IDS.includes(rule));
    if (unknown === undefined && reason !== "") return [];
    const words =
      unknown === undefined
        ? { message: "This waiver gives no reason, so it does not count.", fix: "Say why after the closing bracket." }
        : { message: `This waiver names "${unknown}", which is no rule.`, fix: didYouMean(unknown, IDS).trim() };
    return [{ rule: "faulty-waiver", severity: "warning", ...words, origin: part.origin.at(key) }];
  });
}
