import { isPlainObject, toList, unique } from "../../common/objects";
import { isExpression } from "../../expr/node";
import { allNodes, type PipelineNode } from "../../model/nodes";
import type { Pipeline } from "../../model/pipeline";
import { flattenSteps } from "../../model/step";
import { listed, written } from "../describe";
import { code } from "./markdown";

interface Pin {
  readonly name: string;
  readonly ref: string;
  readonly tag?: string;
}

/** Actions, called workflows and plugins that are new, or are used at another version. */
export function pinChanges(before: Pipeline | undefined, after: Pipeline): string[] {
  const [old, next] = [before, after].map((version) => allNodes(version?.nodes ?? []).flatMap(pinsOf)) as [
    Pin[],
    Pin[],
  ];
  return unique(next.map(({ name }) => name)).flatMap((name) => {
    const [was, is] = [old, next].map((pins) => pins.filter((pin) => pin.name === name)) as [Pin[], Pin[]];
    const uses = (pins: readonly Pin[], ref: string): number => pins.filter((pin) => pin.ref === ref).length;
    const [gone, come] = [
      was.filter(({ ref }) => uses(is, ref) < uses(was, ref)),
      is.filter(({ ref }) => uses(is, ref) > uses(was, ref)),
    ];
    if (gone.length > 0 && come.length > 0)
      return [`**Moved pin** of ${code(name)}: from ${describe(gone)} to ${describe(come)}.`];
    const fresh = come.filter(({ ref }) => uses(was, ref) === 0);
    return fresh.length > 0 ? [`Now uses ${code(name)} at ${describe(fresh)}.`] : [];
  });
}

/** A reference without its version, which `pinChanges` reports. */
export function unpinned(uses: string): string {
  return split(uses)?.name ?? uses;
}

function pinsOf(node: PipelineNode): Pin[] {
  if (node.kind !== "lane") {
    const plugins = toList(node.attributes.plugins).flatMap((plugin) =>
      isPlainObject(plugin) && !isExpression(plugin) ? Object.keys(plugin) : [written(plugin)],
    );
    return plugins.flatMap((plugin) => split(plugin, "#") ?? []);
  }
  const users = [node.call ?? [], ...flattenSteps(node.steps).filter((step) => step.kind === "action")].flat();
  return users.flatMap(({ uses, tag }) => toList(split(uses)).map((pin) => ({ ...pin, tag })));
}

function split(uses: string, sign = "@"): Pin | undefined {
  const place = uses.lastIndexOf(sign);
  return place > 0 ? { name: uses.slice(0, place), ref: uses.slice(place + 1) } : undefined;
}

function describe(pins: readonly Pin[]): string {
  const words = pins.map(
    ({ ref, tag }) => code(/^[\da-f]{40}$/.test(ref) ? ref.slice(0, 12) : ref) + (tag ? ` (${code(tag)})` : ""),
  );
  return listed(unique(words));
}
