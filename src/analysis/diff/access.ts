import { unique } from "../../common/objects";
import type { Data } from "../../expr/node";
import { refsIn, visitData } from "../../expr/walk";
import { GITHUB_PERMISSIONS } from "../../model/github-schema";
import type { Lane } from "../../model/lane";
import { allNodes, lanesOf } from "../../model/nodes";
import type { Permissions, Pipeline } from "../../model/pipeline";
import { StepOrder } from "../step-order";
import { code, codes } from "./markdown";

const LEVELS = ["none", "read", "write"];
const SCOPES = Object.keys(GITHUB_PERMISSIONS);

// Holds the place of a list of lanes in a sentence.
const LANES = "\0";

/** Tokens that may do more or less than they could. Lanes with the same change share a sentence. */
export function permissionChanges(before: Pipeline | undefined, after: Pipeline): string[] {
  const old = new Map(lanesOf(before?.nodes ?? []).map((lane) => [lane.id, lane.permissions ?? before!.permissions]));
  return together(
    lanesOf(after.nodes).flatMap((lane) => {
      const now = lane.permissions ?? after.permissions;
      // A new lane is measured against what a checkout needs.
      const was = old.has(lane.id) ? old.get(lane.id) : ({ contents: "read" } as const);
      if (now === undefined)
        return was && old.has(lane.id)
          ? [[lane.id, `**Wider permissions** for ${LANES}: the repository's default, which may include write.`]]
          : [];
      if (was === undefined)
        return [[lane.id, `Permissions of ${LANES} are now ${describe(now)}, in place of the repository's default.`]];
      const [wider, narrower] = [1, -1].map((sign) =>
        SCOPES.filter((scope) => Math.sign(levelOf(now, scope) - levelOf(was, scope)) === sign),
      );
      const words = (scopes: readonly string[]): string =>
        typeof now === "string" ? code(now) : codes(scopes.map((scope) => `${scope}: ${LEVELS[levelOf(now, scope)]}`));
      return [
        ...(wider!.length > 0 ? [[lane.id, `**Wider permissions** for ${LANES}: ${words(wider!)}.`]] : []),
        ...(narrower!.length > 0 && old.has(lane.id)
          ? [[lane.id, `Narrower permissions for ${LANES}: ${words(narrower!)}.`]]
          : []),
      ];
    }),
  );
}

/** Each secret that reaches a lane that it did not reach before. */
export function newSecrets(before: Pipeline | undefined, after: Pipeline): string[] {
  const old = before ? secretsByLane(before) : new Map<string, string[]>();
  const known = [...old.values()].flat();
  return together(
    [...secretsByLane(after)].flatMap(([id, names]) =>
      names
        .filter((name) => !old.get(id)?.includes(name))
        .map((name) => {
          if (name === "*") return [id, `**Every secret** now reaches ${LANES}.`];
          return [
            id,
            known.includes(name)
              ? `The **secret** ${code(name)} now also reaches ${LANES}.`
              : `**New secret** ${code(name)}, read by ${LANES}.`,
          ];
        }),
    ),
  );
}

function levelOf(permissions: Permissions, scope: string): number {
  const level =
    typeof permissions === "string"
      ? permissions.replace("-all", "")
      : (permissions as Readonly<Record<string, string>>)[scope];
  return LEVELS.indexOf(level ?? "none");
}

function describe(permissions: Permissions): string {
  const entries =
    typeof permissions === "string" ? [permissions] : Object.entries(permissions).map((entry) => entry.join(": "));
  return codes(entries) || "none";
}

function secretsByLane(pipeline: Pipeline): Map<string, string[]> {
  const order = new StepOrder(pipeline.nodes);
  return new Map(
    allNodes(pipeline.nodes).map((node) => {
      const names =
        node.kind === "lane"
          ? githubSecrets(node, pipeline)
          : node.kind === "command"
            ? [node.attributes.secrets, pipeline.buildkite?.secrets].flatMap(buildkiteSecrets)
            : [];
      return [order.idOf(node), unique(names)];
    }),
  );
}

/** "*" stands for all of them. */
function githubSecrets(lane: Lane, { env, github }: Pipeline): string[] {
  const names = refsIn([lane, env, github]).flatMap(([context, name = "*"]) =>
    context === "secrets" ? [name.toUpperCase()] : [],
  );
  return [...names, ...(lane.call?.secrets === "inherit" ? ["*"] : [])].filter((name) => name !== "GITHUB_TOKEN");
}

function buildkiteSecrets(secrets: Data | undefined): string[] {
  const names: string[] = [];
  visitData(
    secrets,
    (node) => node.kind === "upload-variable" && names.push(node.source),
    (text) => names.push(text),
  );
  return names;
}

function together(entries: readonly (readonly string[])[]): string[] {
  return unique(entries.map(([, sentence]) => sentence!)).map((sentence) => {
    const ids = entries.flatMap(([id, own]) => (own === sentence ? [id!] : []));
    return sentence.replace(LANES, () => codes(ids));
  });
}
